"""Training examples: a finished cohort's graph on one day, with what later happened."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nesydrop.cohorts.edits import caught_up, edited
from nesydrop.cohorts.graph import CompactGraph, compact_graph
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.outcomes import dropout, lottery
from nesydrop.cohorts.recipe import Recipe
from nesydrop.cohorts.snapshot import cut
from nesydrop.cohorts.timeline import Timeline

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
    lottery: np.ndarray
    catching_up: CompactGraph | None = None
    """Apart from the rest: some students who have missed work, then the same ones had they handed it in."""

    def of_students(self, rows: np.ndarray) -> "Example":
        return Example(
            self.graph.of_students(rows), self.dropout[rows], self.final_atoms[rows], self.lottery[rows]
        )


def training_days(timeline: Timeline, count: int) -> list[int]:
    """Days across the course, closer together early on, and staggered from one cohort to another."""
    offset = lottery([timeline.course.name])[0]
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
    final["lottery"] = lottery(final.index)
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
        compact_graph(measures, recipe, relations), outcomes, recipe.observe(measures), lottery(people)
    )


def _catching_up(measures: Measures, graph: CompactGraph, recipe: Recipe) -> CompactGraph | None:
    behind = np.flatnonzero(measures.coursework.missed.any(axis=1))
    if not len(behind):
        return None
    rows = np.sort(np.random.default_rng(measures.snapshot.day).permutation(behind)[:MOST_CATCHING_UP])
    after = edited(measures, rows, caught_up(measures, rows))
    return graph.of_students(rows).followed_by(compact_graph(after, recipe, tuple(graph.edges)))
