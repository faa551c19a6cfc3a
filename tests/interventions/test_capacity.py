import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.interventions.capacity import check_capacities
from nesydrop.settings import CaseloadSettings
from tests.interventions.service import Service, cohort, student


def raised_by_night(service, students, nights):
    rows = pd.concat({night: service.night(night, students).query("raised") for night in nights})
    return pd.crosstab(rows.index.get_level_values(0), rows.code_module.to_numpy()).reindex(
        nights, fill_value=0
    )


def test_one_in_twenty_is_raised_each_week_on_the_lists_read_from_monday_to_friday():
    raised = raised_by_night(Service(), [*cohort(15), *cohort(40, "B"), *cohort(400, "C")], range(28))
    assert raised.sum().to_dict() == {"A": 3, "B": 8, "C": 80}
    assert raised.C.tolist() == [4, 4, 4, 4, 4, 0, 0] * 4
    assert raised.loc[0].all()
    assert not raised.loc[[5, 6, 12, 13, 19, 20, 26, 27]].any(axis=None)


def test_a_quiet_cohort_saves_up_no_places_and_raises_at_once_when_someone_slips():
    service = Service()
    for night in range(3):
        service.night(night, [student(str(n), 0.1) for n in range(15)])
    assert service.night(3, cohort(15)).raised.sum() == 1


def test_a_closure_raises_nobody_and_ages_no_case():
    service = Service(closures=((63, 89),))  # 3 to 29 December.
    assert raised_by_night(service, cohort(100), [0, 1, 9, 27]).A.tolist() == [1, 0, 0, 0]
    assert service.night(28, cohort(100)).query("open").overdue.tolist() == [False, False]


def test_missed_nights_and_weekly_runs_lose_no_places_up_to_a_weeks():
    assert raised_by_night(Service(), cohort(100), [0, 3, 30]).A.tolist() == [1, 3, 5]
    assert raised_by_night(Service(), cohort(100), [5, 12, 19]).A.tolist() == [1, 5, 5]


def test_a_fixed_capacity_holds_every_night_and_a_cohorts_beats_its_modules():
    service = Service(capacity=1, capacities={"A": 2, "B": 2, "B_2024J": 3})
    raised = raised_by_night(service, [*cohort(9), *cohort(9, "B"), *cohort(9, "C")], [4, 5, 6])
    assert raised.to_numpy().tolist() == [[2, 3, 1]] * 3


def test_tutors_share_places_by_their_students_and_not_by_their_risks():
    students = [row | {"tutor": "ann" if n < 100 else "bo"} for n, row in enumerate(cohort(400))]
    service = Service()
    raised = pd.concat(service.night(night, students).query("raised") for night in range(5))
    assert raised.tutor.value_counts().to_dict() == {"bo": 15, "ann": 5}


def test_a_place_that_one_tutor_does_not_need_goes_to_anothers_student():
    students = [*cohort(3, tutor="ann"), *(student(str(n), 0.1, tutor="bo") for n in range(30))]
    assert Service(capacity=3).night(0, students).raised.all()


@pytest.mark.parametrize(
    ("key", "advice"), [("ccc", "mean CCC\\?"), ("CCC_2014", "mean CCC_2014J"), ("Z", "take")]
)
def test_a_misspelt_capacity_is_refused(key, advice):
    check_capacities(CaseloadSettings(capacities={"CCC": 1, "CCC_2014J": 2}), [("CCC", "2014J")])
    with pytest.raises(NesyDropError, match=f"names {key}, .*{advice}"):
        check_capacities(CaseloadSettings(capacities={key: 1}), [("CCC", "2014J")])
