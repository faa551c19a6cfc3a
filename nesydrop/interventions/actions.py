"""Actions: what a tutor is asked to do about one student's situation, and a message that they could send."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from nesydrop.explain.results import Explanation
from nesydrop.explain.situation import AWAY_DAYS, Concern, Situation
from nesydrop.explain.wording import counted, listed, spoken
from nesydrop.interventions.terms import Intervention, Queue
from nesydrop.model.scoring import Scores

RECOMMENDED = 3
PEERS = 3
POOL = 2048
"""More candidates than this are dealt into pools, and students with them, so that the cost stays linear."""
CHECK_IN = (
    "Hello,\n\nWe haven't seen you online in {module} lately, and wanted to ask: are you still with us?\n\n"
    "If you are, reply and we will help you find a place to start. If you have stopped, or are thinking of "
    "it, let us know and we will explain your options. One line is enough."
)

Table = tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]
"""A heading and rows."""


@dataclass(frozen=True, slots=True)
class Action:
    text: str
    """The `action` column of interventions.csv."""
    heading: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    """A table of the work or marks in question, under `heading`."""
    message: str = ""
    """A draft addressed to the student. It never mentions risk or the model."""
    subject: str = ""
    links: tuple[tuple[str, str], ...] = ()
    """The name and address of each piece of work or resource that the action or plan names."""
    peers: tuple[str, ...] = ()
    """Classmates for a study group. No text names them, so a page can leave them out."""


class Actions:
    """The actions of a cohort's `cases`, which are in priority order and indexed by row of `scores`."""

    def __init__(
        self,
        scores: Scores,
        cases: pd.DataFrame,
        opted_out: frozenset[str],
        peer_limit: int,
        roster: pd.DataFrame | None = None,
    ) -> None:
        """With the cohort's `roster`, peers are of the same tutor."""
        self._module = scores.snapshot.course.module
        self._at_risk = scores.at_risk
        self._interventions = cases.intervention.to_dict()
        self._check_ins = set(cases.index[cases.queue == Queue.CHECK_IN]) if "queue" in cases else set()
        people = scores.snapshot.students.id_student
        present = ~(scores.measures.activity.silent_days >= AWAY_DAYS)
        suitable = (
            present & ~self._at_risk & ~scores.observed.any(axis=1) & ~people.isin(opted_out).to_numpy()
        )
        suitable[cases.index] = False
        # Those whom staff will contact tonight choose first, in case peers run short.
        seekers = cases.raised[cases.intervention == Intervention.PEERS].sort_values(
            ascending=False, kind="stable"
        )
        tutors = people.map({} if roster is None else roster.set_index("id_student").tutor)
        tutors = tutors.astype(object).fillna("")
        names, groups = people.tolist(), tutors.groupby(tutors).indices
        self._peers = {}
        for tutor, rows in seekers.index.groupby(tutors[seekers.index].to_numpy()).items():
            candidates = groups[tutor][suitable[groups[tutor]]]
            for row, found in match_peers(scores.embedding, rows.tolist(), candidates, peer_limit).items():
                self._peers[row] = tuple(names[peer] for peer in found)

    def of(self, student: Explanation) -> Action:
        situation, plan, intervention = student.situation, student.plan, self._interventions[student.row]
        table = (
            marks_table(situation) if intervention == Intervention.SCORE_SUPPORT else work_table(situation)
        )
        if student.row in self._check_ins:
            text = "Send the check-in message, which asks whether they are still with us."
            return Action(
                text,
                *table,
                CHECK_IN.format(module=self._module),
                f"Are you still with us in {self._module}?",
            )

        text, opening, closing = _approach(situation, self._module)
        if intervention == Intervention.ESCALATION:
            text = "Ask the instructor to phone or meet them this week, to agree how they can carry on."
            closing = "Could we talk for ten minutes this week? Reply with a time that suits you."
        if late := next((piece for piece in plan.hand_in if piece.overdue and not piece.cutoff), None):
            text += f" Check that {late.name} can still be accepted."
        resources = [resource for resource in situation.unopened if resource.name][:RECOMMENDED]
        if intervention == Intervention.RESOURCES and situation.unopened:
            some = listed([r.name for r in resources]) or counted(len(situation.unopened), "resource")
            text += f" Classmates are using {some}, which they have yet to open."
        if not self._at_risk[student.row]:
            text = f"Their risk has fallen, so a short word may be enough. {text}"

        first = plan.steps[0]
        advice = [f"One small step that may help: {first[0].lower()}{first[1:]}."] if plan.days else []
        if (coming := situation.next_piece) and coming.deadline:
            advice.append(f"Your next deadline is {spoken(coming.deadline)}, for {coming.name}.")
        message = "\n\n".join(
            filter(None, ["Hello,", opening + _missing(situation), " ".join(advice), closing])
        )
        said = " ".join([text, message, *plan.steps])
        things = [*situation.pieces, *resources]
        links = tuple((thing.label, thing.url) for thing in things if thing.url and thing.name in said)
        subject = f"How is {self._module} going?"
        return Action(text, *table, message, subject, links, self._peers.get(student.row, ()))


def _approach(situation: Situation, module: str) -> tuple[str, str, str]:
    """What the tutor is asked to do, and how their message opens and closes."""
    hello = f"I wanted to ask how you are getting on with {module}."
    offer = "If anything is getting in the way, reply and we can work out what to do."
    match situation.concern:
        case Concern.NOT_STARTED:
            return (
                "Ask whether they can sign in, and whether they still mean to study.",
                f"I haven't seen you online in {module} yet, and wanted to check that all is well.",
                "If you have trouble signing in, or your plans have changed, reply and I will help.",
            )
        case Concern.AWAY if situation.last_seen:
            return (
                "Ask how they are, and what would help them to come back.",
                f"I haven't seen you online in {module} since {spoken(situation.last_seen)}. How are you?",
                offer,
            )
        case Concern.NEW:
            return (
                "Welcome them, and show them where to start.",
                f"Welcome to {module}. The class has already begun, so I would like to help you settle in.",
                "Reply with any question, however small.",
            )
        case Concern.MISSING_WORK | Concern.EARLIER_WORK:
            piece = situation.at_issue
            text = f"Ask what got in the way of {piece.name}, and go through their options."
            text = f"Ask what is holding up {piece.name}, and help them to finish it." if piece.open else text
            return text, hello, offer
        case Concern.LOW_MARKS | Concern.FALLING_MARKS:
            return (
                f"Offer to go through {situation.at_issue.name} with them.",
                f"Thank you for your work in {module}. I would be glad to go through some of it with you.",
                "Reply with your question, or with a time that suits you to talk.",
            )
        case Concern.LITTLE_STUDY:
            return "Ask how they are finding time to study, and agree a routine.", hello, offer
    return (
        "Ask how the module is going, and offer a study group with classmates who agree to it.",
        hello,
        "If you would like to study with a few classmates, reply and I will put you in touch.",
    )


def _missing(situation: Situation) -> str:
    """The message's words on work that is not in, to follow its opening."""
    if not (overdue := situation.overdue) or situation.concern in (Concern.LOW_MARKS, Concern.FALLING_MARKS):
        return ""
    piece = situation.latest_overdue
    told = f" I don't have {piece.dated} from you."
    if len(overdue) > 1:
        told = f" My records show {len(overdue)} pieces of work not handed in, including {piece.dated}."
    if piece.open and piece.cutoff:
        told += f" You can still hand that in until {spoken(piece.cutoff)}."
    return told


def work_table(situation: Situation) -> Table:
    rows = tuple((piece.label, spoken(piece.deadline)) for piece in situation.overdue if piece.deadline)
    return ("Not handed in", "Was due"), rows


def marks_table(situation: Situation) -> Table:
    rows = tuple((piece.label, f"{piece.mark:.0f}", f"{piece.class_mark:.0f}") for piece in situation.marked)
    return ("Work", "Mark out of 100", "Class average"), rows


def match_peers(
    embedding: np.ndarray, seekers: Sequence[int], candidates: np.ndarray, limit: int
) -> dict[int, list[int]]:
    """Seekers choose in turn the nearest by cosine, among candidates chosen fewer than `limit` times."""
    pools = ceil(len(candidates) / POOL)
    matches: dict[int, list[int]] = {seeker: [] for seeker in seekers}
    for number in range(pools):
        pool = candidates[number::pools]
        directions, places = embedding[pool], np.full(len(pool), limit)
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)
        for seeker in seekers[number::pools]:
            similarity = np.where(places > 0, directions @ embedding[seeker], -np.inf)
            for _ in range(min(PEERS, int(np.count_nonzero(places)))):
                best = similarity.argmax()
                matches[seeker].append(int(pool[best]))
                similarity[best] = -np.inf
                places[best] -= 1
    return matches
