import numpy as np
import pytest

from nesydrop.cohorts.atoms import LIVE_ATOMS, LIVE_RECIPE, LOGIN_INACTIVE, PAPER_ATOMS, PAPER_RECIPE
from nesydrop.cohorts.features.catalogue import FEATURES


def values(measures, *names):
    return [measures.of(FEATURES[name].measure)[0] for name in names]


def firing(measures):
    return {atom.name for atom in LIVE_ATOMS if atom.observe(measures)[0]}


def test_the_paper_has_21_inputs_and_live_has_no_protected_one():
    assert len(PAPER_RECIPE.inputs) == 21
    assert not {"gender", "disability", "age_band", "imd_band"} & {f.name for f in LIVE_RECIPE.inputs}


def test_windows_include_the_as_of_day(measure):
    clicks = [("a", "page", day, count) for day, count in [(-3, 1), (13, 2), (14, 4), (20, 8), (21, 16)]]
    measures = measure(20, clicks=clicks)
    assert values(measures, "clicks_7", "clicks", "early_clicks", "active_days", "idle_days") == [
        12,
        15,
        1,
        4,
        0,
    ]


def test_a_deadline_is_missed_only_after_its_grace(measure):
    assert values(measure(24), "missed") == [0]
    assert values(measure(25), "missed") == [1]


def test_an_exam_is_never_missed(measure):
    assert values(measure(200), "missed") == [3]


def test_nothing_due_is_not_a_gap(measure):
    assert "assessment_gap" not in firing(measure(10))
    assert "assessment_gap" in firing(measure(25))


@pytest.mark.parametrize(
    ("work", "known_from"),
    [
        (("t1", "a", 18, False, 70, None), 32),
        (("c1", "a", 18, False, 70, None), 18),
        (("t1", "a", 18, True, 70, None), 18),
        (("t1", "a", 18, False, 70, 40), 40),
    ],
    ids=["tutor-marked", "computer-marked", "banked", "dated"],
)
def test_a_mark_is_known_from_its_marking_day(measure, work, known_from):
    assert np.isnan(values(measure(known_from - 1, work=[work]), "mean_mark")[0])
    assert values(measure(known_from, work=[work]), "mean_mark") == [70]


def test_unmarked_work_is_handed_in_and_not_a_zero(measure):
    measures = measure(45, work=[("t1", "a", 18, False, None, None), ("c1", "a", 30, False, 80, None)])
    assert values(measures, "missed", "mean_mark", "weighted_score") == pytest.approx([0, 80, 80])


def test_banked_work_meets_its_deadline_and_says_nothing_of_punctuality(measure):
    measures = measure(36, work=[("t1", "a", -1, True, 60, None), ("c1", "a", 33, False, 80, None)])
    assert values(measures, "missed", "lateness") == [0, 3]


def test_weights_of_zero_give_a_plain_mean(measure):
    work = [("c1", "a", 5, False, 80, None)]
    measures = measure(30, work=work, assessments=[("c1", "CMA", 5, 0), ("c2", "CMA", 9, 0)])
    assert values(measures, "weighted_score") == pytest.approx([40])


def test_the_slope_follows_the_order_of_submission(measure):
    work = [
        ("t1", "a", 40, False, 50, None),
        ("c1", "a", 30, False, 90, None),
        ("t2", "a", 50, False, 40, None),
    ]
    measures = measure(70, work=work)
    assert values(measures, "mark_slope", "last_mark") == pytest.approx(
        [np.polyfit([0, 1, 2], [90, 50, 40], 1)[0], 40]
    )
    assert "score_declining" in firing(measures)


def test_never_logging_in_is_inactive_in_live_but_not_in_the_paper(measure):
    measures = measure(3, [("a", -10, None), ("b", -10, None)], [("b", "page", 1, 1)])
    paper = next(atom for atom in PAPER_ATOMS if atom.name == "login_inactive")
    assert LOGIN_INACTIVE.observe(measures)[0]
    assert not paper.observe(measures)[0]


def test_percentiles_count_ties_as_half(measure):
    students = [(name, 0, None) for name in "abcd"]
    measures = measure(5, students, [("a", "page", 1, 5), ("b", "page", 1, 5), ("c", "page", 1, 9)])
    assert measures.of(FEATURES["clicks_percentile"].measure).tolist() == [0.5, 0.5, 0.875, 0.125]


def test_a_week_in_which_everyone_is_away_makes_nobody_idle(measure):
    students = [(f"s{number}", 0, None) for number in range(20)]
    clicks = [(name, "page", day, 2) for name, *_ in students for day in range(21)]
    names = ("idle_days", "clicks_7", "idle_week_share", "trend_14")
    assert values(measure(27, students, clicks), *names) == values(measure(20, students, clicks), *names)


def test_an_unknown_activity_type_counts_as_other(measure):
    assert values(measure(5, clicks=[("a", "new", 1, 5)]), "other_clicks") == [5]


def test_another_module_s_result_is_unknown_until_it_has_been_marked(measure):
    others = [("a", "BBB", -250, 10, -260, None, "Pass")]
    assert values(measure(23, others=others), "earlier_passes") == [0]
    assert values(measure(24, others=others), "earlier_passes") == [1]


@pytest.mark.parametrize(("other_weight", "mark"), [(30, np.nan), (0, 1)])
def test_a_tick_on_weightless_work_is_no_mark_unless_all_work_is_weightless(measure, other_weight, mark):
    assessments = [("t0", "TMA", 5, 0), ("t1", "TMA", 90, other_weight)]
    measures = measure(30, work=[("t0", "a", 5, False, 1, None)], assessments=assessments)
    np.testing.assert_equal(values(measures, "mean_mark", "missed"), [mark, 0])
