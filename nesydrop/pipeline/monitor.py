"""The weekly review: drift in the running cohorts, and the accuracy of what was published."""

import json
from dataclasses import dataclass
from datetime import date

import pandas as pd
from pydantic import TypeAdapter

from nesydrop.cohorts.labels import finished_courses
from nesydrop.evaluation.monitoring.alerts import Alert, Review, gather_alerts, learnable, verdict
from nesydrop.evaluation.monitoring.drift import check_drift
from nesydrop.evaluation.monitoring.published import (
    beside_outcomes,
    check_published,
    dates_to_check,
    summarise_published,
)
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.exports import published_dates, read_scores
from nesydrop.pipeline.impact import without_help
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.retraining import check_training
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.progress import with_progress
from nesydrop.reports.models import monitor_page
from nesydrop.services.store import Store
from nesydrop.tables.course import Course

PREFIX = "monitor"
LOOK_BACK_DAYS = 365
"""How long after its end a cohort's published scores are checked."""


@dataclass(frozen=True)
class Monitoring:
    """What the command and the DAG tell of a review."""

    verdict: str
    alerts: tuple[str, ...]
    continuing: tuple[str, ...]
    """Still so, and alerted on an earlier night."""
    retrain: bool
    advice: str
    report: str


def monitor(workspace: Workspace, when: When) -> Monitoring:
    """Publishes report.html and review.json under monitor/<as-of date>/. A rerun gives the same alerts."""
    as_of, store, settings = workspace.as_of(when), workspace.store, workspace.settings.monitor
    dataset = without_help(workspace, dataset_for(workspace, as_of), as_of)
    version = serving_version(workspace, as_of, dataset)
    model = workspace.registry.load(version)
    drift = tuple(
        check_drift(model, dataset, course, course.day_of(as_of), settings)
        for course in with_progress(dataset.running(as_of), "Looking for drift")
    )
    recent = [c for c in finished_courses(dataset, as_of) if (as_of - c.end).days <= LOOK_BACK_DAYS]
    published = {
        course: beside_outcomes(scores, dataset.students(course.name))
        for course in with_progress(recent, "Reading published scores")
        if len(scores := _published(store, course, workspace.settings.promotion.days_of(course.length)))
    }
    accuracy = check_published(model, dataset, published, settings)
    alerts = gather_alerts(drift, accuracy, as_of, _last_alerted(store, as_of), settings.remind_days)
    retrain, advice = _advise(workspace, as_of, alerts)
    review = Review(
        as_of=as_of,
        model_version=version.number,
        data_version=dataset.version,
        verdict=verdict(drift, alerts, starter=model.starter),
        drift=drift,
        accuracy=accuracy,
        published=summarise_published(published),
        alerts=alerts,
        retrain=retrain,
        advice=advice,
    )
    page = f"{PREFIX}/{as_of}/report.html"
    store.write(page, monitor_page(review).encode())
    record = json.loads(TypeAdapter(Review).dump_json(review, by_alias=True))
    store.write_json(f"{PREFIX}/{as_of}/review.json", record)
    new = tuple(str(alert) for alert in alerts if alert.alerted == as_of)
    continuing = tuple(str(alert) for alert in alerts if alert.alerted != as_of)
    return Monitoring(review.verdict, new, continuing, retrain, advice, workspace.link(page))


def _published(store: Store, course: Course, days: tuple[int, ...]) -> pd.DataFrame:
    if not (dates := published_dates(store, course)):
        return pd.DataFrame()
    return pd.concat(read_scores(store, course, night) for night in dates_to_check(course, dates, days))


def _last_alerted(store: Store, as_of: date) -> dict[str, date]:
    for night in reversed(store.folders(PREFIX)):
        if night < as_of.isoformat() and (review := store.read_json(f"{PREFIX}/{night}/review.json")):
            return {alert["key"]: date.fromisoformat(alert["alerted"]) for alert in review["concerns"]}
    return {}


def _advise(workspace: Workspace, as_of: date, alerts: tuple[Alert, ...]) -> tuple[bool, str]:
    if not alerts:
        return False, "There is nothing to do."
    if not learnable(alerts):
        return False, "Retraining cannot mend a fault in the data."
    training = check_training(workspace, as_of)
    if training["action"] == "skip":
        return False, f"Retraining cannot help until more outcomes arrive. {training['reason']}"
    return True, f"Retraining can help. {training['reason']}"
