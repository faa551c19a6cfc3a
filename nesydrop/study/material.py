"""The cohorts of the study, as the paper's protocol sees them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from nesydrop.cohorts.example_cache import gather_examples
from nesydrop.cohorts.examples import Example, example_in_hindsight
from nesydrop.cohorts.graph import RELATIONS
from nesydrop.cohorts.outcomes import finished_courses
from nesydrop.cohorts.recipe import Recipe
from nesydrop.cohorts.snapshot import Snapshot, cut, cut_other_enrolments
from nesydrop.cohorts.timeline import Timeline, build_timeline
from nesydrop.model.preset import Preset
from nesydrop.settings import Settings
from nesydrop.study.split import Role, split_cohorts
from nesydrop.tables.dataset import Dataset

HINDSIGHT = 3650
"""A day by which every row of a cohort is in: the paper has no cut-off."""


class Material:
    """The finished cohorts of a data version, each with its role."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.as_of = max(course.end for course in dataset.courses) + timedelta(HINDSIGHT)
        self.roles = split_cohorts([course.name for course in finished_courses(dataset, self.as_of)])
        self._examples: dict[Recipe, dict[str, Example]] = {}

    def cohorts(self, role: Role) -> list[str]:
        return [name for name in self.roles if self.roles[name] == role]

    def timeline(self, name: str) -> Timeline:
        """Other enrolments stop at the course's end, because a later retake would give a fail away."""
        settings = self.settings.cohorts
        timeline = build_timeline(self.dataset.cohort(name), settings)
        others = cut_other_enrolments(
            timeline.other_enrolments, timeline.course.length, settings.marking_days
        )
        return replace(timeline, other_enrolments=others)

    def snapshot(self, name: str) -> Snapshot:
        return cut(self.timeline(name), HINDSIGHT, keep_leavers=True, keep_ticks=True)

    def snapshots(self) -> Iterator[Snapshot]:
        return map(self.snapshot, self.roles)

    def examples(self, recipe: Recipe) -> dict[str, Example]:
        """By cohort, with every relation. An encoder passes over those that it does not listen to."""
        if recipe not in self._examples:
            self._examples[recipe] = {
                name: example_in_hindsight(self.timeline(name), recipe, RELATIONS, HINDSIGHT)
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
