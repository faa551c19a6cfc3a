"""What the pages hold, read as text."""

import json
import re
from dataclasses import replace
from pathlib import PurePosixPath

import pytest

from nesydrop.reports.tutors.report import cohort_pages, tutor_folder, tutor_report, without_people
from tests.reports.conftest import ANN, BO


def held(page, data):
    """The students whose identifier or name is anywhere in the page."""
    words = set(re.findall(r"\w+", page))
    everyone = (*data.cards, *data.others)
    return {one.id_student for one in everyone if words & {one.id_student, *re.findall(r"\w+\dx", one.name)}}


def page_of(tutor, data):
    sections = json.loads(json.dumps(cohort_pages(data)[1]))
    return tutor_report(tutor, data.summary.as_of, [sections[tutor]])


@pytest.mark.parametrize("tutor", [ANN, BO])
def test_a_tutors_page_holds_all_their_students_and_no_other_even_as_a_peer(team_data, tutor):
    theirs = {one.id_student for one in (*team_data.cards, *team_data.others) if one.tutor == tutor}
    assert held(page_of(tutor, team_data), team_data) == theirs


def test_the_page_of_twenty_students_is_small(team_data):
    page = page_of(ANN, team_data)
    assert len(held(page, team_data)) == 20
    assert len(page.encode()) < 100_000


def test_people_taken_out_of_a_page_leave_no_row_card_or_mention_as_a_peer(team_data):
    people = {team_data.cards[0].id_student, team_data.cards[1].action.peers[0]}
    for page in (cohort_pages(team_data)[0], page_of(ANN, team_data)):
        assert people < held(page, team_data)
        assert held(without_people(page, people), team_data) == held(page, team_data) - people
        assert without_people(page, set()) == page
    assert without_people("<p>A page of another kind", people) is None


def test_every_tutor_has_a_folder_of_their_own_directly_under_tutors():
    plain = ["T001", "Zoë Lee", "a.lee@example.org"]
    awkward = ["..", ".", "a/b", "a%2Fb", "a\\b", "a:b", "a.", "a ", "x" * 300, "x" * 301, "a\nb"]
    folders = [PurePosixPath(tutor_folder(tutor)) for tutor in plain + awkward]
    assert [folder.name for folder in folders[:3]] == plain
    assert len(set(folders)) == len(folders)
    for folder in folders:
        assert folder.parent.name == "tutors"
        assert re.fullmatch(r"[^./\\:\n][^/\\:\n]{0,254}(?<![. ])", folder.name)


def test_a_sign_that_nearly_everyone_has_is_doubted_on_the_page_and_told_of_nobody(night, night_of, model):
    work = night.tables.student_assessment
    failed_import = replace(night.tables, student_assessment=work.assign(score=work.score / 5))
    notice = "“Low marks” holds for nearly everyone"
    assert notice not in cohort_pages(night.data)[0]
    data = night_of(model, failed_import, 70).data
    assert notice in cohort_pages(data)[0]
    assert [atom.label for atom in data.atoms if not atom.applies] == ["Low marks"]
