"""A model on disk: JSON and safetensors, so that loading one runs no code."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file

from nesydrop.errors import NesyDropError
from nesydrop.model.device import best_device
from nesydrop.model.network import NeSyDrop, Recovery
from nesydrop.model.preset import Preset
from nesydrop.settings import CohortSettings

FORMAT = 2
"""Format 1 has no short-range forecasts, and is still read."""


@dataclass(frozen=True)
class _Description:
    format: int
    preset: Preset
    cohort_settings: CohortSettings
    modules: tuple[str, ...]
    starter: bool = False
    recoveries: dict[str, Recovery] = field(default_factory=dict)


def save_model(model: NeSyDrop, folder: Path) -> None:
    description = _Description(
        FORMAT,
        model.preset,
        model.cohort_settings,
        model.encoder.module_codes,
        model.starter,
        model.recoveries,
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_bytes(TypeAdapter(_Description).dump_json(description, indent=1))
    save_file(model.state_dict(), folder / "weights.safetensors")


def load_model(folder: Path) -> NeSyDrop:
    """Ready to score, on the GPU if there is one."""
    stored = json.loads((folder / "model.json").read_bytes())
    if stored["format"] > FORMAT:
        raise NesyDropError(
            f"The model has format {stored['format']}, but this release stops at {FORMAT}. Upgrade nesydrop."
        )
    description = TypeAdapter(_Description).validate_python(stored)
    model = NeSyDrop(description.preset, description.cohort_settings, description.modules)
    model.starter, model.recoveries = description.starter, description.recoveries
    model.load_state_dict(load_file(folder / "weights.safetensors"))
    return model.to(best_device()).eval()
