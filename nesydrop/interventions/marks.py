"""Score support: the student's marks against the cohort's, by type of assessment."""

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.interventions.action import Action
from nesydrop.interventions.deadlines import Deadlines
from nesydrop.model.scoring import Scores


class MarkComparison:
    """The cohort's average is over the same pieces of work that the student has marks for."""

    def __init__(self, scores: Scores, deadlines: Deadlines) -> None:
        work = scores.measures.coursework
        self.deadlines = deadlines
        self.slope = scores.measures.of(FEATURES["mark_slope"].measure)
        cohort = np.where(np.isnan(work.score), np.nan, work.mean_mark)
        self.by_kind = {
            kind: [rowwise.mean(marks[:, work.kind == kind]) for marks in (work.score, cohort)]
            for kind in dict.fromkeys(work.kind.tolist())
        }

    def action(self, row: int) -> Action:
        rows = tuple(
            (kind, f"{own[row]:.0f}", f"{cohort[row]:.0f}", f"{round(own[row]) - round(cohort[row]):+d}")
            for kind, (own, cohort) in self.by_kind.items()
            if not np.isnan(own[row])
        )
        lead = "Offer to go through the marked work." if rows else "No marks yet: offer help with the work."
        if not np.isnan(slope := self.slope[row]):
            change = f"{'falling' if slope < 0 else 'rising'} by {abs(slope):.1f} points an assignment"
            lead += f" Marks are {change if abs(slope) >= 0.5 else 'level'}."
        upcoming = self.deadlines.upcoming(row)
        lead += f" Next deadline: {upcoming}." if upcoming else " No dated work is still to come."
        averages = "; ".join(f"{kind} {own} against the cohort's {cohort}" for kind, own, cohort, _ in rows)
        text = f"{lead} Average marks: {averages}." if rows else lead
        return Action(text, lead, ("Average mark", "Student", "Cohort", "Gap"), rows)
