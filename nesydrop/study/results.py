"""results.json: every figure of the study, with the paper's beside it."""

from importlib.metadata import version
from pathlib import Path

import torch
from pydantic_core import to_json

from nesydrop.model.network import best_device
from nesydrop.study.claims import check_claims
from nesydrop.study.comparison import compare
from nesydrop.study.design import Design
from nesydrop.study.material import Material
from nesydrop.study.pieces import Piece, Result
from nesydrop.study.printed import PRINTED
from nesydrop.study.split import TEST_COHORTS

FORMAT = 1


def gather_results(
    material: Material, design: Design, experiments: dict[str, Piece], models: list[Piece]
) -> Result:
    measured = {name: piece.result for name, piece in experiments.items()}
    presets = {"paper": "accuracy", "live": "live"}
    enrolments = sum(material.dataset.entry(name).students for name in material.roles)
    return {
        "format": FORMAT,
        "nesydrop": version("nesydrop"),
        "data_version": material.dataset.version,
        "oulad": material.cohorts("test") == list(TEST_COHORTS)
        and enrolments == PRINTED["data"]["enrolments"],
        "miniature": design != Design(),
        "split": material.roles,
        "test": {preset: measured[name]["test"] for preset, name in presets.items() if name in measured},
        "comparison": compare(measured),
        "claims": check_claims(measured),
        "experiments": measured,
        "printed": PRINTED,
        "machine": {"device": best_device().type, "threads": torch.get_num_threads()},
        "seconds": {
            piece.name: {"cpu": piece.cpu_seconds, "wall": piece.wall_seconds}
            for piece in (*models, *experiments.values())
        },
    }


def write_results(results: Result, path: Path) -> None:
    """A figure that is undefined is written as null."""
    path.write_bytes(to_json(results, indent=1, inf_nan_mode="null"))
