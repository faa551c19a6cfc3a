"""What the starter is worth to a new institution, with each OULAD module playing that part in turn.

python -m benchmarks.starter OULAD [--test 2014J] [--keep DIR]

A starter is trained on the other modules' earlier presentations. It is then given some of the module's own
past students, and set beside a model trained on those students alone.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nesydrop.cohorts.examples import Example
from nesydrop.evaluation.backtest.split import Split, split_at
from nesydrop.evaluation.metrics import accuracy_by_day
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import LIVE
from nesydrop.model.serialization import load_model, save_model
from nesydrop.model.training import examples_for, train_model, train_starter
from nesydrop.settings import Settings
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.drop import read_drop

HISTORIES = (100, 1000)
SETTINGS = Settings()


def of_some_people(examples: list[Example], count: int) -> list[Example]:
    """The same `count` people, or all that there are, in every example."""
    chosen = np.unique(np.concatenate([example.holdout_hash for example in examples]))[:count]
    return [
        replace(example.of_students(np.flatnonzero(np.isin(example.holdout_hash, chosen))), catching_up=None)
        for example in examples
    ]


def compare(dataset: Dataset, split: Split, module: str, kept: Path) -> list[dict[str, object]]:
    others = split.without(module)
    if not (folder := kept / f"without-{module}").exists():
        save_model(train_starter(dataset, others.training), folder)
    starter = load_model(folder)

    def figures(model: NeSyDrop, start: str, students: int) -> dict[str, object]:
        mean = accuracy_by_day(score_finished(model, dataset, others.test, split.days)).loc["mean"]
        return {"module": module, "start": start, "students": students, **mean[["auc", "calibration_error"]]}

    past = tuple(course for course in split.training if course.module == module)
    examples = examples_for(LIVE, dataset, past, split.as_of, SETTINGS)
    rows = [figures(starter, "starter", 0)]
    for count in HISTORIES if past else ():
        history = of_some_people(examples, count)
        for name, start in (("starter", starter), ("nothing", None)):
            rows.append(figures(train_model(history, LIVE, SETTINGS, starter=start).model, name, count))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drop", type=Path)
    parser.add_argument("--test", default="2014J")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the starters for another run")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        dataset = read_drop(arguments.drop, Path(scratch, "tables"))
        split = split_at(dataset, [arguments.test], SETTINGS.promotion.days)
        kept = arguments.keep or Path(scratch)
        rows = [row for course in split.test for row in compare(dataset, split, course.module, kept)]
    for figure in ("auc", "calibration_error"):
        table = pd.DataFrame(rows).pivot(index=["start", "students"], columns="module", values=figure)
        print(figure, table.assign(mean=table.mean(axis=1)).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
