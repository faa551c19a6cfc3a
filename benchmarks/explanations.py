"""Measure the figures of docs/explanations.md, and time LIME and a plan against the stock way.

python -m benchmarks.explanations DROP_OR_DATASET MODEL_FOLDER [--presentation 2014J] [--days 28,56,168]

--stock times the stock way too, on day 56.
"""

import argparse
import copy
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.edited_tables import risk_by_full_run
from nesydrop.evaluation.backtest.monotonicity import risk_rises, share_raised
from nesydrop.explain.explanations import explain_cohort
from nesydrop.explain.lime import FactorLime
from nesydrop.explain.plans.planner import Planner
from nesydrop.explain.results import Explanations
from nesydrop.explain.situation import Situations
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.model.serialization import load_model
from nesydrop.settings import ExplainSettings
from nesydrop.study import explanations
from nesydrop.tables.dataset import INDEX, CohortTables, Dataset
from nesydrop.tables.read.drop import read_drop

SETTINGS = ExplainSettings()
TOP = 5
SAMPLE = 100
"""Plans checked against a full run, each day."""


def lime_and_plan_seconds(scores: Scores, reference_students: int = 1) -> dict[str, float]:
    """CPU seconds for each student at risk: `ours`, set-up included, and `stock`.

    Stock is the `lime` library with as many samples, then the paper's gradient search, with a full forward
    pass for each sample and each step. It uses this package's own dense attention, which favours it.
    """
    rows = np.flatnonzero(scores.at_risk)
    began = time.process_time()
    lime = FactorLime(scores, SETTINGS)
    lime.bars(rows, lime.weights(rows))
    situations = Situations(scores)
    Planner(situations, SETTINGS).plans(rows, [situations.of(row) for row in rows])
    ours = (time.process_time() - began) / len(rows)

    import lime.lime_tabular as library

    features = scores.graph["student"].x.nan_to_num()
    explainer = library.LimeTabularExplainer(features.cpu().numpy(), mode="regression", random_state=0)
    began = time.process_time()
    for row in rows[:reference_students]:

        def full_pass(own: torch.Tensor, row: int = row) -> torch.Tensor:
            graph = copy.copy(scores.graph)
            graph["student"].x = graph["student"].x.clone()
            graph["student"].x[row] = own.flatten()
            return scores.model(graph).logit[row].sigmoid()

        with torch.no_grad():
            explainer.explain_instance(
                features[row].cpu().numpy(),
                lambda samples: np.array([full_pass(own).item() for own in features.new_tensor(samples)]),
                num_samples=SETTINGS.lime_samples,
            )
        own = features[None, row]
        low, high = explanations.bounds(scores, features, own)
        explanations.descend(full_pass, own, low, high, explanations.STEPS)
    stock = (time.process_time() - began) / len(rows[:reference_students])
    return {"ours": ours, "stock": stock, "times_faster": stock / ours}


def student_figures(scores: Scores, explanations: Explanations) -> pd.DataFrame:
    """A row for each student at risk."""
    students = explanations.students.values()
    rows = np.array(list(explanations.students), dtype=int)
    second = FactorLime(scores, SETTINGS.model_copy(update={"seed": SETTINGS.seed + 1}))
    again = second.bars(rows, second.weights(rows))
    return pd.DataFrame(
        {
            "cohort": scores.snapshot.course.name,
            "row": student.row,
            "complete": bool(student.reason and student.plan.steps and student.lime and student.shap),
            "risk_after_plan": student.plan.risk_after_plan,
            "shared": len({bar.name for bar in student.lime[:TOP]} & {bar.name for bar in bars[:TOP]}),
            "shap_error": max(abs(atom.base + atom.values.sum() - atom.output) for atom in student.shap),
        }
        for student, bars in zip(students, again, strict=True)
    )


def day_figures(cohorts: list[CohortTables], model: NeSyDrop, day: int) -> dict[str, float]:
    scored = [score_cohort(model, tables, day) for tables in cohorts]
    began = time.process_time()
    explained = [explain_cohort(scores, SETTINGS) for scores in scored]
    seconds = time.process_time() - began
    students = pd.concat(map(student_figures, scored, explained), ignore_index=True)

    chosen, errors = students.sample(min(SAMPLE, len(students)), random_state=0), []
    for tables, scores in zip(cohorts, scored, strict=True):
        planner = Planner(Situations(scores), SETTINGS)
        for student in chosen[chosen.cohort == tables.course.name].itertuples():
            errors.append(
                abs(student.risk_after_plan - risk_by_full_run(tables, scores, planner, student.row))
            )

    raised = share_raised(pd.concat(map(risk_rises, scored))).stack()
    return {
        "students at risk": len(students),
        "with a reason, a plan, LIME and SHAP": students.complete.mean(),
        f"largest gap to a full run, of {len(errors)}": max(errors, default=np.nan),
        "top 5 shared by two LIME seeds, median": students.shared.median(),
        "students with at least 4 shared": (students.shared >= 4).mean(),
        "largest SHAP additivity error": students.shap_error.max(),
        **{f"risk raised by {deed}, {whom}": share for (deed, whom), share in raised.items()},
        "CPU seconds to explain every cohort": seconds,
    }


def read_arguments(
    description: str | None, days: str, *flags: str
) -> tuple[NeSyDrop, list[CohortTables], list[int], argparse.Namespace]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a drop, or a dataset that has been read from one")
    parser.add_argument("model", type=Path, help="a saved model's folder")
    parser.add_argument("--presentation", default="2014J")
    parser.add_argument("--days", default=days)
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_dataset = (arguments.data / INDEX).exists()
        dataset = Dataset(arguments.data) if is_dataset else read_drop(arguments.data, Path(scratch))
        names = [course.name for course in dataset.courses if course.presentation == arguments.presentation]
        cohorts = [dataset.cohort(name) for name in names]
    return load_model(arguments.model), cohorts, list(map(int, arguments.days.split(","))), arguments


def main() -> None:
    model, cohorts, days, arguments = read_arguments(__doc__, "28,56,168", "--stock")
    figures = {f"day {day}": day_figures(cohorts, model, day) for day in days}
    print(pd.DataFrame(figures).to_string(float_format="{:.4g}".format))
    if arguments.stock:
        timings = {t.course.name: lime_and_plan_seconds(score_cohort(model, t, 56)) for t in cohorts}
        print(pd.DataFrame(timings).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
