"""Moodle's, Canvas's and the institution's own words, as OULAD's."""

from collections.abc import Mapping

import pandas as pd

from nesydrop.settings import TableSettings
from nesydrop.tables.schema import fold

_USUAL: dict[str, dict[str | None, str]] = {
    "activity_type": {
        "forumng": "forum hsuforum moodleoverflow discussion discussion_topic discussion_entries",
        "homepage": "course home course_home",
        "subpage": "section module context_module assign assignment submission announcement grade gradebook",
        "oucontent": "book lesson scorm imscp h5pactivity hvp wiki_page",
        "page": "page label syllabus",
        "resource": "resource file attachment",
        "url": "url link external_url external_tool lti",
        "quiz": "quiz quizzes quiz_submission",
        "questionnaire": "feedback choice survey",
        "ouwiki": "wiki collaboration workshop",
        "oucollaborate": "chat bigbluebuttonbn conference zoom",
        "dataplus": "data database",
    },
    "assessment_type": {
        "TMA": "assign assignment coursework homework essay project workshop forum discussion on_paper "
        "discussion_topic online_upload online_text_entry online_url media_recording external_tool",
        "CMA": "quiz quizzes online_quiz lesson scorm h5pactivity",
        "Exam": "exam examination final final_exam midterm",
    },
    "final_result": {
        "Pass": "passed merit",
        "Fail": "failed",
        "Withdrawn": "withdrew withdrawal dropped dropped_out",
        None: "active enrolled in_progress pending",
    },
}


def in_our_words(rows: pd.DataFrame, settings: TableSettings) -> None:
    """Translate the columns that have a vocabulary. A word that nobody has mapped stays as it is."""
    own: dict[str, Mapping[str, str | None]] = {
        "activity_type": settings.activity_types,
        "assessment_type": settings.assessment_types,
        "final_result": settings.outcomes,
    }
    for column in own.keys() & set(rows):
        usual = ((word, ours) for ours, words in _USUAL[column].items() for word in words.split())
        known = {fold(word) + plural: ours for word, ours in usual for plural in ("", "s")}
        known |= {_key(word): ours for word, ours in own[column].items()}
        words = {word: known.get(_key(word), word) for word in rows[column].cat.categories}
        rows[column] = rows[column].map(words).astype("str").astype("category")


def _key(word: str) -> str:
    """A letter's sign counts, since C- may fail where C passes."""
    return fold(word) + (word[-1] if word.endswith(("+", "-")) else "")
