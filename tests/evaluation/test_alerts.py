from datetime import date, timedelta

from nesydrop.evaluation.monitoring.alerts import GUIDANCE, gather_alerts, learnable, verdict
from nesydrop.evaluation.monitoring.drift import METRICS, CohortDrift, Reading
from nesydrop.evaluation.monitoring.published import PublishedAccuracy

RISK = Reading("risk", "Average risk", ".0%", 0.7, 0.4, 0.3, 0.5)
CLICKS = Reading("clicks", "Clicks", ".1f", 5, 10, 7, 14, suggests_feed_fault=True)
NIGHT = date(2024, 12, 10)


def alerting_weeks(weeks):
    alerted, alerts = {}, []
    for week, (drift, accuracy) in enumerate(weeks):
        night = NIGHT + timedelta(weeks=week)
        alerted = {c.key: c.alerted for c in gather_alerts(drift, accuracy, night, alerted, 28)}
        alerts += [week] * (night in alerted.values())
    return alerts


def drift(*readings, cohort="AAA_2024J"):
    return [CohortDrift(cohort, 70, readings=readings)]


def test_lasting_drift_alerts_at_once_and_then_every_four_weeks():
    assert alerting_weeks([(drift(RISK), [])] * 10) == [0, 4, 8]


def test_new_drift_and_drift_that_returns_alert_at_once():
    weeks = [drift(RISK), drift(RISK, CLICKS), drift(), drift(RISK)]
    assert alerting_weeks([(found, []) for found in weeks]) == [0, 1, 3]


def test_a_finished_cohorts_accuracy_alerts_once():
    poor = PublishedAccuracy("AAA_2023J", (56,), 200, None, None, {"auc": "Too low"})
    assert alerting_weeks([([], [poor])] * 10) == [0]


def test_retraining_is_no_answer_to_a_cohort_whose_feed_is_suspect():
    def could_help(found):
        return learnable(gather_alerts(found, [], NIGHT, {}, 28))

    assert could_help(drift(RISK))
    assert not could_help(drift(RISK, CLICKS))
    assert could_help(drift(CLICKS) + drift(RISK, cohort="BBB_2024J"))


def test_every_drift_metric_has_a_cause_and_someone_who_acts():
    assert {metric.name for metric in METRICS} <= set(GUIDANCE)
    (alert,) = gather_alerts(drift(CLICKS), [], NIGHT, {}, 28)
    assert "Likely cause: The export lost or changed clicks" in str(alert)
    assert "The data team checks the export" in str(alert)
    assert str(alert).endswith("before relying on what the list says of them.")


def verdict_on(found, **options):
    return verdict(found, gather_alerts(found, [], NIGHT, {}, 28), **options)


def test_the_verdict_names_each_cohort_once_under_its_gravest_alert():
    found = [
        *drift(RISK, CLICKS),
        *drift(RISK, cohort="BBB_2024J"),
        CohortDrift("CCC_2024J", 70, feed_fault="its clicks stopped"),
        CohortDrift("DDD_2024J", 70, unchecked="It is new."),
    ]
    assert verdict_on(found) == (
        "There is no new list for CCC_2024J. "
        "Check students' records before relying on the list for AAA_2024J. "
        "Go by the order, not the percentages, for BBB_2024J. "
        "The other lists can be used. No comparison with the past could be made for DDD_2024J."
    )


def test_the_verdict_stays_short_for_a_campus_and_owns_up_to_the_starter():
    campus = [found for number in range(300) for found in drift(RISK, cohort=f"M{number}")]
    assert verdict_on(campus) == "Go by the order, not the percentages, for 300 cohorts."
    assert verdict_on(drift()) == "The lists can be used."
    assert "starter" in verdict_on(drift(), starter=True)
