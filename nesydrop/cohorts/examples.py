"""Training examples: a finished cohort's graph on one day, with what later happened."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from nesydrop.cohorts.atoms import Recipe
from nesydrop.cohorts.edits import caught_up, edited
from nesydrop.cohorts.graph import NODE_TYPES, TARGETS, CompactGraph, compact_graph
from nesydrop.cohorts.labels import cohort_key, dropout, holdout_hash
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import Timeline, build_timeline, cut
from nesydrop.progress import with_progress
from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

TRAINING_DAYS, FEWER_TRAINING_DAYS, MANY_COHORTS = 20, 8, 40
"""Examples from each cohort: the fewer with more than that many cohorts."""
MOST_STUDENTS = 4096
"""An example keeps a sample of a larger cohort, so that memory follows the number of examples."""
MOST_CATCHING_UP = 64


@dataclass(frozen=True)
class Example:
    """Each array has a row for each student of the graph."""

    graph: CompactGraph
    dropout: np.ndarray
    """1, 0, or NaN where the outcome is blank."""
    final_atoms: np.ndarray
    """Students by atoms, as they stood when the course ended."""
    holdout_hash: np.ndarray
    catching_up: CompactGraph | None = None
    """Apart from the rest: some students who have missed work, then the same ones had they handed it in."""

    def of_students(self, rows: np.ndarray) -> "Example":
        return Example(
            self.graph.of_students(rows), self.dropout[rows], self.final_atoms[rows], self.holdout_hash[rows]
        )


def training_days(timeline: Timeline, count: int) -> list[int]:
    """Days across the course, closer together early on, and staggered from one cohort to another."""
    offset = holdout_hash([timeline.course.name])[0]
    shares = ((np.arange(count) + offset) / count) ** 1.3
    return sorted({int(day) for day in shares * timeline.course.length})


def final_state(timeline: Timeline, recipe: Recipe) -> pd.DataFrame:
    """By id_student: `dropout`, then each atom on the course's last day."""
    last = Measures(cut(timeline, timeline.course.length, keep_leavers=True))
    names = [atom.name for atom in recipe.atoms]
    atoms = pd.DataFrame(recipe.observe(last), index=last.snapshot.students.id_student, columns=names)
    outcomes = pd.DataFrame({"dropout": dropout(timeline.students)}, index=timeline.students.id_student)
    return outcomes.join(atoms, how="inner")


def examples_by_day(
    timeline: Timeline, recipe: Recipe, relations: tuple[str, ...], days: list[int]
) -> list[Example]:
    """One example for each of `days` on which anyone was enrolled."""
    final = final_state(timeline, recipe)
    final["holdout_hash"] = holdout_hash(final.index)
    examples = []
    for day in days:
        measures = Measures(cut(timeline, day))
        if not measures.size:
            continue
        later = final.loc[measures.snapshot.students.id_student].to_numpy(np.float64)
        graph = compact_graph(measures, recipe, relations)
        example = Example(graph, later[:, 0], later[:, 1:-1] == 1, later[:, -1])
        if measures.size > MOST_STUDENTS:
            example = example.of_students(
                np.random.default_rng(day).permutation(measures.size)[:MOST_STUDENTS]
            )
        examples.append(replace(example, catching_up=_catching_up(measures, graph, recipe)))
    return examples


def example_in_hindsight(timeline: Timeline, recipe: Recipe, relations: tuple[str, ...], day: int) -> Example:
    """The paper's protocol: everyone, with all that is known by `day`, long after the course has ended."""
    measures = Measures(cut(timeline, day, keep_leavers=True, keep_ticks=True))
    people = measures.snapshot.students.id_student
    outcomes = dropout(timeline.students.set_index("id_student").loc[people])
    return Example(
        compact_graph(measures, recipe, relations), outcomes, recipe.observe(measures), holdout_hash(people)
    )


def _catching_up(measures: Measures, graph: CompactGraph, recipe: Recipe) -> CompactGraph | None:
    behind = np.flatnonzero(measures.coursework.missed.any(axis=1))
    if not len(behind):
        return None
    rows = np.sort(np.random.default_rng(measures.snapshot.day).permutation(behind)[:MOST_CATCHING_UP])
    after = edited(measures, rows, caught_up(measures, rows))
    return graph.of_students(rows).followed_by(compact_graph(after, recipe, tuple(graph.edges)))


_LABELS = ("dropout", "final_atoms", "holdout_hash")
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
