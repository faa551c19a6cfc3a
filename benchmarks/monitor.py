"""Replay the drift checks weekly over a presentation, as it was and with its clicks halved.

python -m benchmarks.monitor DROP [--presentation 2014J] [--model FOLDER]

Without --model, it first trains on the earlier presentations.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.evaluation.backtest.split import split_at
from nesydrop.evaluation.monitoring.alerts import gather_alerts
from nesydrop.evaluation.monitoring.drift import FIRST_DAY, check_drift
from nesydrop.model.network import NeSyDrop
from nesydrop.model.serialization import load_model
from nesydrop.model.training import train_on_courses
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables, Dataset
from nesydrop.tables.read.drop import read_drop

SETTINGS = Settings()
FAULT_DAYS = (14, 56, 112, 168)
FAULTS = ("counts halved", "half the rows lost", "counts halved for 14 days")


class Faulty(Dataset):
    """A data version in which one cohort's clicks have been halved by `day`. Odd counts round up."""

    def __init__(self, root: Path, name: str, fault: str, day: int) -> None:
        super().__init__(root)
        self.name, self.fault, self.day = name, fault, day

    def cohort(self, name: str) -> CohortTables:
        tables = super().cohort(name)
        if name != self.name:
            return tables
        clicks = tables.student_vle
        if self.fault == "half the rows lost":
            return replace(tables, student_vle=clicks[np.random.default_rng(0).random(len(clicks)) < 0.5])
        hit = (clicks.date > self.day - 14) | (self.fault == "counts halved")
        halved = clicks.sum_click.mask(hit, (clicks.sum_click + 1) // 2)
        return replace(tables, student_vle=clicks.assign(sum_click=halved))


def replay(model: NeSyDrop, dataset: Dataset, course: Course) -> dict[str, int]:
    counts, alerted = dict.fromkeys(["weeks", "checked", "with a finding", "alerted"], 0), {}
    for day in range(FIRST_DAY, course.length + 1, 7):
        drift, night = check_drift(model, dataset, course, day, SETTINGS.monitor), course.date_of(day)
        alerts = gather_alerts([drift], [], night, alerted, SETTINGS.monitor.remind_days)
        alerted = {alert.key: alert.alerted for alert in alerts}
        for name, holds in zip(
            counts, (True, not drift.unchecked, alerts, night in alerted.values()), strict=True
        ):
            counts[name] += bool(holds)
        for alert in alerts:
            print(f"day {day}, {'alert' if alert.alerted == night else 'still'}: {alert.text}")
    for fault in FAULTS:
        counts[f"{fault}: caught of {len(FAULT_DAYS)}"] = sum(
            any(reading.drifted and reading.suggests_feed_fault for reading in drift.readings)
            for day in FAULT_DAYS
            for drift in [
                check_drift(
                    model, Faulty(dataset.root, course.name, fault, day), course, day, SETTINGS.monitor
                )
            ]
        )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("drop", type=Path)
    parser.add_argument("--presentation", default="2014J")
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dataset = read_drop(args.drop, Path(scratch))
        split = split_at(dataset, [args.presentation], FAULT_DAYS)
        if args.model:
            model = load_model(args.model)
        else:
            model = train_on_courses(dataset, split.training, split.as_of, SETTINGS).model
        table = pd.DataFrame({course.module: replay(model, dataset, course) for course in split.test})
    print(table.assign(all=table.sum(axis=1)).to_string())


if __name__ == "__main__":
    main()
