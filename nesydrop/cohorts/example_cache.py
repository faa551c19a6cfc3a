"""Examples kept on disk, so that retraining rebuilds only the graphs that changed."""

import hashlib
import json
from dataclasses import asdict
from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from nesydrop.cohorts.examples import (
    FEWER_TRAINING_DAYS,
    MANY_COHORTS,
    TRAINING_DAYS,
    Example,
    example_in_hindsight,
    examples_by_day,
    training_days,
)
from nesydrop.cohorts.graph import NODE_TYPES, TARGETS, CompactGraph
from nesydrop.cohorts.recipe import Recipe
from nesydrop.cohorts.timeline import build_timeline
from nesydrop.cohorts.training_key import cohort_key
from nesydrop.progress import with_progress
from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

_LABELS = ("dropout", "final_atoms", "lottery")
_SPARSE_PARTS = ("data", "indices", "indptr")


def gather_examples(
    dataset: Dataset,
    courses: tuple[Course, ...],
    as_of: date,
    *,
    recipe: Recipe,
    relations: tuple[str, ...],
    settings: CohortSettings,
    cache: Path | None = None,
) -> list[Example]:
    """The examples of finished `courses`. `cache` is left holding these and no others."""
    days = TRAINING_DAYS if len(courses) <= MANY_COHORTS else FEWER_TRAINING_DAYS
    examples, used = [], set()
    for course in with_progress(courses, "Building graphs"):
        horizon = course.day_of(as_of) if recipe.hindsight else days
        source = [cohort_key(dataset, course, settings), asdict(recipe), relations, horizon, _code_digest()]
        path = cache and cache / f"{hashlib.sha256(json.dumps(source).encode()).hexdigest()}.safetensors"
        used.add(path)
        if path and path.exists():
            examples += _read(path, course.module, relations)
            continue
        timeline = build_timeline(dataset.cohort(course.name), settings)
        if recipe.hindsight:
            built = [example_in_hindsight(timeline, recipe, relations, horizon)]
        else:
            fed = [day for day in training_days(timeline, days) if dataset.reaches(course.name, day)]
            built = examples_by_day(timeline, recipe, relations, fed)
        if path:
            _write(path, built)
        examples += built
    for stale in set(cache.glob("*.safetensors") if cache else ()) - used:
        stale.unlink(missing_ok=True)
    return examples


def _code_digest() -> str:
    """An upgrade that changes a feature must not reuse the old graphs."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _write(path: Path, examples: list[Example]) -> None:
    arrays: dict[str, np.ndarray] = {}
    for number, example in enumerate(examples):
        arrays |= {f"{number}.{name}": getattr(example, name) for name in _LABELS}
        arrays |= _graph_arrays(example.graph, f"{number}.graph")
        if example.catching_up:
            arrays |= _graph_arrays(example.catching_up, f"{number}.catching_up")
    arrays["progress"] = np.array([example.graph.progress for example in examples])
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, partial.name)
    Path(partial.name).replace(path)


def _graph_arrays(graph: CompactGraph, prefix: str) -> dict[str, np.ndarray]:
    arrays = {f"{prefix}.{kind}": matrix for kind, matrix in graph.nodes.items()}
    for name, weights in graph.edges.items():
        arrays |= {f"{prefix}.{name}.{part}": getattr(weights, part) for part in _SPARSE_PARTS}
    return arrays


def _read(path: Path, module: str, relations: tuple[str, ...]) -> list[Example]:
    arrays = load_file(path)

    def graph(prefix: str, progress: float) -> CompactGraph:
        nodes = {kind: arrays[f"{prefix}.{kind}"] for kind in NODE_TYPES}
        edges = {
            name: csr_array(
                tuple(arrays[f"{prefix}.{name}.{part}"] for part in _SPARSE_PARTS),
                shape=(len(nodes["student"]), len(nodes[TARGETS[name]])),
            )
            for name in relations
        }
        return CompactGraph(module, progress, nodes, edges)

    return [
        Example(
            graph=graph(f"{number}.graph", progress),
            **{name: arrays[f"{number}.{name}"] for name in _LABELS},
            catching_up=graph(f"{number}.catching_up", progress)
            if f"{number}.catching_up.student" in arrays
            else None,
        )
        for number, progress in enumerate(arrays["progress"].tolist())
    ]
