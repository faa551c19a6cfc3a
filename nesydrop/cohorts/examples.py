"""Training examples: a finished cohort's graph on one day, with what later happened."""

import pickle
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.cache import cached_folder, content_hash, keep_only
from nesydrop.cohorts.atoms import Recipe
from nesydrop.cohorts.edits import caught_up, edited
from nesydrop.cohorts.graph import CompactGraph, compact_graph
from nesydrop.cohorts.labels import cohort_key, dropout, holdout_hash, training_fault
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.short_range import FORECASTS, FollowUp, next_work_matrix
from nesydrop.cohorts.snapshot import Snapshot, Timeline, build_timeline, cut
from nesydrop.parallel import in_processes
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

TRAINING_DAYS, FEWER_TRAINING_DAYS, MANY_COHORTS = 20, 8, 40
"""Examples from each cohort: the fewer with more than that many cohorts."""
MOST_STUDENTS = 4096
"""An example keeps a sample of a larger cohort, so that memory follows the number of examples."""
MOST_CATCHING_UP = 64


@dataclass(frozen=True)
class Example:
    """A graph and its labels. Each array has a row for each student of the graph."""

    graph: CompactGraph
    dropout: np.ndarray
    """1, 0, or NaN where the outcome is blank."""
    final_atoms: np.ndarray
    """Students by atoms, as they stood when the course ended."""
    holdout_hash: np.ndarray
    short_range: np.ndarray
    """Students by `short_range.FORECASTS`, NaN where the tables cannot say."""
    days_active: np.ndarray
    """Of the next 14, likewise."""
    next_work: np.ndarray
    """An input of the short-range forecasts alone."""
    catching_up: CompactGraph | None = None
    """Apart from the rest: some students who have missed work, then the same ones had they handed it in."""

    def of_students(self, rows: np.ndarray) -> "Example":
        labels = ("dropout", "final_atoms", "holdout_hash", "short_range", "days_active", "next_work")
        return Example(self.graph.of_students(rows), **{name: getattr(self, name)[rows] for name in labels})


def training_days(timeline: Timeline, count: int) -> list[int]:
    """Days across the course, closer together early on, and staggered from one cohort to another."""
    offset = holdout_hash([timeline.course.name])[0]
    shares = ((np.arange(count) + offset) / count) ** 1.3
    return sorted({int(day) for day in shares * timeline.course.length})


def final_state(timeline: Timeline, recipe: Recipe) -> pd.DataFrame:
    """By id_student: `dropout`, then each atom on the course's last day."""
    last = Measures(cut(timeline, timeline.course.length, keep_leavers=True))
    names = [atom.name for atom in recipe.atoms]
    atoms = pd.DataFrame(recipe.holding(last), index=last.snapshot.students.id_student, columns=names)
    outcomes = pd.DataFrame({"dropout": dropout(timeline.students)}, index=timeline.students.id_student)
    return outcomes.join(atoms, how="inner")


def examples_by_day(
    timeline: Timeline, recipe: Recipe, relations: tuple[str, ...], days: list[int]
) -> list[Example]:
    """One example for each of `days` on which anyone was enrolled."""
    final = final_state(timeline, recipe)
    final["holdout_hash"] = holdout_hash(final.index)
    examples, follow_up = [], FollowUp(timeline)
    for day in days:
        measures = Measures(cut(timeline, day))
        if not measures.size:
            continue
        later = final.loc[measures.snapshot.students.id_student].to_numpy(np.float64)
        graph = compact_graph(measures, recipe, relations)
        soon = follow_up.labels(measures), follow_up.days_active(measures), next_work_matrix(measures)
        example = Example(graph, later[:, 0], later[:, 1:-1] == 1, later[:, -1], *soon)
        if measures.size > MOST_STUDENTS:
            example = example.of_students(
                np.random.default_rng(day).permutation(measures.size)[:MOST_STUDENTS]
            )
        examples.append(replace(example, catching_up=_catching_up(measures, graph, recipe)))
    return examples


def end_of_course_snapshot(timeline: Timeline, day: int) -> Snapshot:
    """The paper's protocol: everyone, as if enrolled throughout, with every score known by `day` a mark."""
    assessments, absences = timeline.assessments.assign(graded=True), timeline.absences.take(np.arange(0))
    return cut(replace(timeline, assessments=assessments, absences=absences), day, keep_leavers=True)


def end_of_course_example(
    timeline: Timeline, recipe: Recipe, relations: tuple[str, ...], day: int
) -> Example:
    measures = Measures(end_of_course_snapshot(timeline, day))
    people = measures.snapshot.students.id_student
    outcomes = dropout(timeline.students.set_index("id_student").loc[people])
    graph = compact_graph(measures, recipe, relations)
    unknown = np.full((len(people), len(FORECASTS)), np.nan)
    soon = unknown, unknown[:, 0], next_work_matrix(measures)
    return Example(graph, outcomes, recipe.observe(measures), holdout_hash(people), *soon)


def _catching_up(measures: Measures, graph: CompactGraph, recipe: Recipe) -> CompactGraph | None:
    behind = np.flatnonzero(measures.coursework.missed.any(axis=1))
    if not len(behind):
        return None
    rows = np.sort(np.random.default_rng(measures.snapshot.day).permutation(behind)[:MOST_CATCHING_UP])
    after = edited(measures, rows, caught_up(measures, rows))
    return graph.of_students(rows).followed_by(compact_graph(after, recipe, tuple(graph.edges)))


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

    def build(course: Course) -> list[Example]:
        timeline = build_timeline(dataset.cohort(course.name), settings)
        if recipe.end_of_course:
            return [end_of_course_example(timeline, recipe, relations, course.day_of(as_of))]
        fed = [day for day in training_days(timeline, days) if not training_fault(dataset, course, day)]
        return examples_by_day(timeline, recipe, relations, fed)

    if not cache:
        return [example for built in in_processes(build, courses, "Building graphs") for example in built]
    method = content_hash(recipe, relations, as_of if recipe.end_of_course else days, _code_version())
    keys = {course: content_hash(cohort_key(dataset, course, settings), method) for course in courses}

    def save(course: Course, pickled: bytes | None, folder: Path) -> None:
        folder.mkdir()
        (folder / "examples").write_bytes(pickled or pickle.dumps(build(course)))

    def unless_cached(course: Course) -> bytes | None:
        return None if (cache / keys[course]).exists() else pickle.dumps(build(course))

    examples = []
    for course, pickled in zip(courses, in_processes(unless_cached, courses, "Building graphs"), strict=True):
        folder = cached_folder(cache, keys[course], partial(save, course, pickled), expire=False)
        examples += pickle.loads((folder / "examples").read_bytes())
    keep_only(cache, keys.values())
    return examples


def _code_version() -> list[str]:
    """An upgrade that changes a feature, or how arrays are pickled, must not reuse the old graphs."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return [version("numpy"), version("scipy"), *(source.read_text("utf-8") for source in sources)]
