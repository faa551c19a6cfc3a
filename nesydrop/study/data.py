"""The study's data: the cohorts as the paper's protocol sees them, and its split (section 3.3.2)."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Literal

import numpy as np

from nesydrop.cohorts.atoms import Recipe
from nesydrop.cohorts.examples import Example, end_of_course_example, end_of_course_snapshot, gather_examples
from nesydrop.cohorts.graph import RELATIONS
from nesydrop.cohorts.labels import finished_courses
from nesydrop.cohorts.snapshot import Snapshot, Timeline, build_timeline
from nesydrop.errors import NesyDropError
from nesydrop.model.preset import Preset
from nesydrop.settings import Settings
from nesydrop.tables.dataset import Dataset

Role = Literal["training", "validation", "test"]

TEST_COHORTS = ("CCC_2014J", "DDD_2013J", "EEE_2014B")
HELD_OUT_SHARE = 3 / 22
SEED = 42


def split_cohorts(names: list[str]) -> dict[str, Role]:
    """Each cohort's role: 16, 3 and 3 of OULAD's 22, and the same shares of other data.

    The paper names its test cohorts but not those for validation, which are drawn with its seed.
    """
    if len(names) < 3:
        raise NesyDropError(
            "The study needs three finished cohorts with results, to train, validate and test on, "
            f"and the data has {len(names)}."
        )
    count = max(round(HELD_OUT_SHARE * len(names)), 1)
    drawn = np.random.default_rng(SEED).permutation(sorted(names)).tolist()
    named = set(TEST_COHORTS) <= set(names) and len(names) >= len(TEST_COHORTS) + 2
    test = TEST_COHORTS if named else drawn[:count]
    validation = [name for name in drawn if name not in test][:count]
    return {
        name: "test" if name in test else "validation" if name in validation else "training"
        for name in sorted(names)
    }


LAST_DAY = 3650
"""A day by which every row of a cohort is in: the paper has no cut-off."""


class StudyData:
    """The finished cohorts of a data version, each with its role."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.as_of = max(course.end for course in dataset.courses) + timedelta(LAST_DAY)
        self.roles = split_cohorts([course.name for course in finished_courses(dataset, self.as_of)])
        self._examples: dict[Recipe, dict[str, Example]] = {}

    def cohorts(self, role: Role) -> list[str]:
        return [name for name in self.roles if self.roles[name] == role]

    def timeline(self, name: str) -> Timeline:
        """Other enrolments stop at the course's end, because a later retake would give a fail away."""
        settings = self.settings.cohorts
        timeline = build_timeline(self.dataset.cohort(name), settings)
        others = timeline.other_enrolments.known_on(timeline.course.length, settings.marking_days)
        return replace(timeline, other_enrolments=others)

    def snapshot(self, name: str) -> Snapshot:
        return end_of_course_snapshot(self.timeline(name), LAST_DAY)

    def snapshots(self) -> Iterator[Snapshot]:
        return map(self.snapshot, self.roles)

    def examples(self, recipe: Recipe) -> dict[str, Example]:
        """By cohort, with every relation. An encoder passes over those that it does not listen to."""
        if recipe not in self._examples:
            self._examples[recipe] = {
                name: end_of_course_example(self.timeline(name), recipe, RELATIONS, LAST_DAY)
                for name in self.roles
            }
        return self._examples[recipe]

    def examples_by_day(self, preset: Preset) -> list[Example]:
        """The training cohorts on days as they ran, as the product learns from them."""
        courses = tuple(map(self.dataset.course, self.cohorts("training")))
        return gather_examples(
            self.dataset,
            courses,
            self.as_of,
            recipe=preset.recipe,
            relations=preset.relations,
            settings=self.settings.cohorts,
        )
