"""A student's situation: the one account from which their route, reason, plan, action and message are made.

It holds only what the data shows. What cannot be measured, or looks like a fault in the data, is no concern.
"""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto
from functools import cached_property

import numpy as np
import pandas as pd

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.activity import ACTIVITY_GROUPS, FORUM, NAVIGATION, popularity
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import COMPUTER_MARKED
from nesydrop.explain.wording import spoken
from nesydrop.model.scoring import Scores, on_track, typical
from nesydrop.tables.deadlines import EXAM

AWAY_DAYS = 7
"""Study days without a sign of life that make an absence."""
LATELY = 14
"""Study days that count as recent, and for which a late joiner is new."""
WELL_BELOW = 0.6
"""Activity under this share of the on-track median is a concern."""
MARKS_BELOW = 15
MARKS_FALL = 10
RECENT_MARKS = 3
LATEST_DAYS = 21
"""Work later than this is hardly ever handed in, so no plan asks for it."""
ACCEPTED_SHARE = 0.005
"""Without a cutoff, work is open for as long as this share of the cohort's work of its type came in late."""
ACCEPTED_SLACK = 3
"""Days, because the latest that a classmate can have been is tonight."""
IN_USE = 0.25
"""A resource is current if this share of on-track classmates opened it lately."""


class Concern(StrEnum):
    """What a tutor could take up with a student, the most pressing first."""

    NOT_STARTED = auto()
    AWAY = auto()
    NEW = auto()
    MISSING_WORK = auto()
    """The latest work due is not in, or some can still be handed in."""
    LOW_MARKS = auto()
    FALLING_MARKS = auto()
    EARLIER_WORK = auto()
    """Any work that is not in."""
    LITTLE_STUDY = auto()
    NO_FORUM = auto()
    NONE = auto()


@dataclass(frozen=True, slots=True)
class Resource:
    name: str
    """As it stands in a sentence: its title in quotation marks. Empty without one."""
    url: str

    @property
    def label(self) -> str:
        """As it stands alone."""
        return self.name[1:-1] if self.name.startswith("“") else self.name.capitalize()


@dataclass(frozen=True, slots=True)
class Piece(Resource):
    """A piece of work, as it stands for one student. Without a title, its name is like "assignment 2"."""

    deadline: date | None
    """Their own. None if they do not owe it."""
    cutoff: date | None
    state: str
    """In a word or two. Empty where there is nothing to say yet."""
    overdue: bool
    open: bool
    """Overdue, and still worth asking for."""
    coming: bool
    mark: float | None
    class_mark: float | None

    @property
    def dated(self) -> str:
        return f"{self.name} (due {spoken(self.deadline)})" if self.deadline else self.name


@dataclass(frozen=True, slots=True)
class Situation:
    concerns: tuple[Concern, ...]
    """The first is the one to take up. The last is always `NONE`."""
    joined: date | None
    """Only if it was after the start."""
    last_seen: date | None
    """Their last click or submission."""
    days_away: int
    """Study days since then, or since they joined."""
    days_online: int
    """Of the last `LATELY` study days."""
    pieces: tuple[Piece, ...]
    """Every assessment, in order of the cohort's deadlines."""
    unopened: tuple[Resource, ...]
    """What on-track classmates are using now, the most used first."""

    @property
    def concern(self) -> Concern:
        return self.concerns[0]

    @property
    def overdue(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.overdue]

    @property
    def marked(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.mark is not None]

    @property
    def next_piece(self) -> Piece | None:
        return min((p for p in self.pieces if p.coming), key=lambda p: p.deadline or date.max, default=None)

    @property
    def at_issue(self) -> Piece:
        """The work that the concern is about, if it is about work or marks."""
        if self.concern is Concern.LOW_MARKS:
            return min(reversed(self.marked[-RECENT_MARKS:]), key=lambda piece: piece.mark or 0)
        if self.concern is Concern.FALLING_MARKS:
            return self.marked[-1]
        return self.latest_overdue

    @property
    def latest_overdue(self) -> Piece:
        """Of those that are still open, if any is."""
        return ([piece for piece in self.overdue if piece.open] or self.overdue)[-1]


def overdue_work(measures: Measures) -> np.ndarray:
    """Students by assessments: what is missed, and what is just past its deadline and in from most others."""
    work = measures.coursework
    just_past = (work.deadline <= measures.snapshot.day) & ~work.submitted & (work.handed_in_share >= 0.5)
    return work.missed | just_past


def days_late(measures: Measures) -> np.ndarray:
    """Students by assessments, for work that was due and is in. Unlike the model's, it has no ceiling."""
    work, deadline = measures.snapshot.work, measures.coursework.deadline
    return np.where(work.banked | (deadline > measures.snapshot.day), np.nan, work.submitted - deadline)


class Situations:
    """A cohort's situations on one night. Arrays have a row for each student."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.classmates = scores, on_track(scores)
        measures, recipe = scores.measures, scores.model.preset.recipe
        activity, work, today = measures.activity, measures.coursework, scores.snapshot.day
        doubtful = {atom.name for atom in recipe.widespread(measures)}
        self.has_clicks = activity.has_clicks and "login_inactive" not in doubtful
        self.days_away = np.nan_to_num(activity.silent_days) * self.has_clicks
        self.days_online = activity.active_days_in(LATELY)
        self.window = min(LATELY, activity.by_age.shape[1])
        self.usual_days = typical(self.days_online[self.classmates])
        self.new = (activity.joined > 0) & (activity.days_enrolled <= LATELY)
        self.marks = work.score if "low_scores" not in doubtful else np.full(work.score.shape, np.nan)
        self.overdue = overdue_work(measures) & ("assessment_gap" not in doubtful)
        self.coming = (work.deadline > today) & ~work.submitted
        self.done = (work.deadline <= today) & work.submitted
        self.cutoff = scores.snapshot.assessments.cutoff.to_numpy(float)
        self.open = self.overdue & self._still_accepted()
        self.concerns = self._concerns()

    def of(self, row: int) -> Situation:
        activity = self.scores.measures.activity
        visits = activity.by_resource
        opened = set(visits.indices[visits.indptr[row] : visits.indptr[row + 1]].tolist())
        return Situation(
            concerns=tuple(c for c, holds in zip(Concern, self.concerns[row].tolist(), strict=True) if holds),
            joined=self._date(activity.joined[row]) if activity.joined[row] > 0 else None,
            last_seen=self._date(activity.last_active[row]),
            days_away=int(self.days_away[row]),
            days_online=int(self.days_online[row]),
            pieces=self.pieces(row),
            unopened=tuple(resource for column, resource in self._current.items() if column not in opened),
        )

    def pieces(self, row: int) -> tuple[Piece, ...]:
        return tuple(self._piece(row, column) for column in range(len(self.cutoff)))

    def _concerns(self) -> np.ndarray:
        """Students by `Concern`."""
        scores, activity = self.scores, self.scores.measures.activity
        atoms = dict(zip((a.name for a in scores.model.preset.recipe.atoms), scores.observed.T, strict=True))
        away = self.days_away >= AWAY_DAYS
        settled = ~self.new & self.has_clicks
        unseen = np.isnan(activity.last_active)
        latest = rowwise.last(np.where(self.overdue | self.done, self.overdue, np.nan)) == 1
        gaps = self.marks - scores.measures.coursework.mean_mark
        low = atoms.get("low_scores", False) | (rowwise.mean(gaps) <= -MARKS_BELOW)
        # A fall counts if the class did not share it, it ends below the class, and it was not carried over.
        change = np.maximum(_last_change(self.marks), _last_change(gaps))
        carried = rowwise.last(np.where(np.isnan(gaps), np.nan, scores.snapshot.work.banked))
        fell = (change <= -MARKS_FALL) & (rowwise.last(gaps) < 0) & (carried == 0)
        in_forum = activity.recently_by_group[:, list(ACTIVITY_GROUPS).index(FORUM)] > 0
        holds = {
            Concern.NOT_STARTED: unseen & (settled | away),
            Concern.AWAY: away & ~unseen,
            Concern.NEW: self.new,
            Concern.MISSING_WORK: latest | self.open.any(axis=1),
            Concern.LOW_MARKS: low & ~np.isnan(self.marks).all(axis=1),
            Concern.FALLING_MARKS: atoms.get("score_declining", False) & fell,
            Concern.EARLIER_WORK: self.overdue.any(axis=1),
            Concern.LITTLE_STUDY: settled & ~unseen & (self.days_online < WELL_BELOW * self.usual_days),
            Concern.NO_FORUM: settled & ~unseen & ~in_forum & (typical(in_forum[self.classmates] * 1.0) == 1),
            Concern.NONE: np.ones(len(away), bool),
        }
        return np.column_stack([holds[concern] for concern in Concern])

    def _still_accepted(self) -> np.ndarray:
        measures, today = self.scores.measures, self.scores.snapshot.day
        work, lateness = measures.coursework, days_late(measures)
        accepted = np.full(len(work.kind), -np.inf)
        for kind in np.unique(work.kind):
            seen = lateness[:, work.kind == kind]
            if len(seen := seen[~np.isnan(seen)]):
                late = np.quantile(seen, 1 - ACCEPTED_SHARE, method="higher")
                accepted[work.kind == kind] = late + ACCEPTED_SLACK if late > 0 else -np.inf
        late_by = today - work.deadline
        return np.where(np.isnan(self.cutoff), late_by <= accepted, self.cutoff > today) & (
            late_by < LATEST_DAYS
        )

    @cached_property
    def _states(self) -> np.ndarray:
        """Students by assessments. Of the work to come, only the next gets one."""
        work, banked = self.scores.measures.coursework, self.scores.snapshot.work.banked
        deadlines = np.where(self.coming, work.deadline, np.nan)
        states = {
            "Carried over": banked,
            "Handed in": work.submitted,
            "Missed": self.overdue & work.missed,
            "Not in yet": self.overdue,
            "Next": deadlines == rowwise.lowest(deadlines)[:, None],
        }
        return np.select(list(states.values()), list(states), "")

    def _piece(self, row: int, column: int) -> Piece:
        work = self.scores.measures.coursework
        state, mark = self._states.item(row, column), _known(self.marks.item(row, column))
        return Piece(
            *self._assessments[column],
            deadline=self._date(work.deadline.item(row, column)),
            cutoff=self._date(self.cutoff.item(column)),
            state=state if mark is None else f"{state.replace('Handed in', 'Mark')}: {mark:.0f}",
            overdue=self.overdue.item(row, column),
            open=self.open.item(row, column),
            coming=self.coming.item(row, column),
            mark=mark,
            class_mark=_known(work.mean_mark.item(column)),
        )

    @cached_property
    def _assessments(self) -> list[tuple[str, str]]:
        """Names and links."""
        seen: Counter[str] = Counter()
        names = []
        table = self.scores.snapshot.assessments
        for kind, title in zip(table.assessment_type, _texts(table.title), strict=True):
            seen[noun := {COMPUTER_MARKED: "quiz", EXAM: "exam"}.get(kind, "assignment")] += 1
            names.append(f"“{title}”" if title else f"{noun} {seen[noun]}")
        return list(zip(names, _texts(table.url), strict=True))

    @cached_property
    def _current(self) -> dict[int, Resource]:
        """By column, the most used first. Menus and forums are left out."""
        activity = self.scores.measures.activity
        share = popularity(activity.recently_by_resource[self.classmates])
        share[activity.is_in(NAVIGATION) | activity.is_in(FORUM)] = 0
        ranked = np.argsort(-share, kind="stable")[: np.count_nonzero(share >= IN_USE)]
        found = self.scores.snapshot.resources.iloc[ranked]
        named = zip(ranked.tolist(), _texts(found.title), _texts(found.url), strict=True)
        return {column: Resource(title and f"“{title}”", url) for column, title, url in named}

    def _date(self, day: float) -> date | None:
        return None if math.isnan(day) else self.scores.snapshot.course.date_of(int(day))


def _last_change(values: np.ndarray) -> np.ndarray:
    """From each row's last value but one to its last."""
    known = np.cumsum(~np.isnan(values), axis=1)
    return rowwise.last(values) - rowwise.last(np.where(known < known[:, -1:], values, np.nan))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _texts(column: pd.Series) -> list[str]:
    return [text.strip() if isinstance(text, str) else "" for text in column.tolist()]
