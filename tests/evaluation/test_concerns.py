from datetime import date, timedelta

from nesydrop.evaluation.monitoring.alerts import PublishedAccuracy, gather_concerns, learnable
from nesydrop.evaluation.monitoring.drift import CohortDrift, Reading

RISK = Reading("risk", "Average risk", ".0%", 0.7, 0.4, 0.3, 0.5)
CLICKS = Reading("clicks", "Clicks", ".1f", 5, 10, 7, 14, suggests_feed_fault=True)
NIGHT = date(2024, 12, 10)


def alerting_weeks(weeks):
    alerted, alerts = {}, []
    for week, (drift, accuracy) in enumerate(weeks):
        night = NIGHT + timedelta(weeks=week)
        alerted = {c.key: c.alerted for c in gather_concerns(drift, accuracy, night, alerted, 28)}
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
        return learnable(gather_concerns(found, [], NIGHT, {}, 28))

    assert could_help(drift(RISK))
    assert not could_help(drift(RISK, CLICKS))
    assert could_help(drift(CLICKS) + drift(RISK, cohort="BBB_2024J"))
