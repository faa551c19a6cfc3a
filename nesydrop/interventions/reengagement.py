"""VLE re-engagement: days away, what the student used to do, and a message to send."""

import numpy as np

from nesydrop.cohorts.activity import ACTIVITY_GROUPS
from nesydrop.explain.plan import spoken
from nesydrop.interventions.action import Action
from nesydrop.interventions.deadlines import Deadlines
from nesydrop.model.scoring import Scores

AWAY_DAYS = 7
"""Study days without a login before the message speaks of an absence."""

WAYS_BACK = {
    "forum": "the forum",
    "content": "the study pages",
    "files": "the readings and files",
    "quiz": "the quizzes",
    "collaboration": "the group activities",
}


def reengagement(scores: Scores, deadlines: Deadlines, row: int) -> Action:
    activity, course = scores.measures.activity, scores.snapshot.course
    clicks = dict(zip(ACTIVITY_GROUPS, activity.by_group[row].tolist(), strict=True))
    used = sorted((group for group in clicks if clicks[group]), key=lambda group: -clicks[group])
    site = f"the {course.module} site"
    if np.isnan(activity.last_login[row]):
        lead = "Send the draft message, and check that the student can sign in: they have never logged in."
        opening = f"I haven't seen you on {site} yet. If you are having trouble signing in, I can help."
    else:
        last = spoken(course.date_of(int(activity.last_login[row])))
        idle = scores.snapshot.day - int(activity.last_login[row])
        lead = f"Send the draft message. Days since the last login ({last}): {idle}."
        opening = f"I wanted to see how you are getting on with {course.module}."
        if not activity.by_age[row, :AWAY_DAYS].any():
            opening = f"I haven't seen you on {site} since {last}, and wanted to ask how you are."
        if favourite := next((WAYS_BACK[group] for group in used if group in WAYS_BACK), None):
            opening += f" You have used {favourite} before, which could be a good place to pick up this week."

    upcoming = deadlines.upcoming(row)
    ahead = f" Your next piece of work is {upcoming}." if upcoming else ""
    message = (
        f"Hello,\n\n{opening}{ahead}\n\nIf anything is getting in the way, reply and we can make a plan."
    )
    total = sum(clicks.values())
    rows = tuple(
        (group.capitalize(), f"{clicks[group]:.0f}", f"{clicks[group] / total:.0%}") for group in used
    )
    mix = ", ".join(f"{group.lower()} {share}" for group, _, share in rows)
    text = f"{lead} Activity so far: {mix}." if rows else lead
    return Action(text, lead, ("Activity so far", "Clicks", "Share"), rows, message)
