"""Measure the figures of docs/explanations.md, and time LIME and a plan against the stock way.

python -m benchmarks.explanations DROP_OR_DATASET MODEL_FOLDER [--presentation 2014J] [--days 28,56,168]
"""

import argparse
import copy
import tempfile
import time
from dataclasses import astuple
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
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.model.serialization import load_model
from nesydrop.settings.explain import ExplainSettings
from nesydrop.study import explanations
from nesydrop.tables.dataset import INDEX, CohortTables, Dataset
from nesydrop.tables.read.drop import read_drop

SETTINGS = ExplainSettings()
TOP = 5


def lime_and_plan_seconds(scores: Scores, reference_students: int = 1) -> dict[str, float]:
    """CPU seconds for each student at risk: `ours`, set-up included, and `stock`.

    Stock is the `lime` library with as many samples, then the paper's gradient search, with a full forward
    pass for each sample and each step. It uses this package's own dense attention, which favours it.
    """
    rows = np.flatnonzero(scores.at_risk)
    began = time.process_time()
    lime = FactorLime(scores, SETTINGS)
    lime.bars(rows, lime.weights(rows))
    Planner(scores, SETTINGS).plans(rows)
    ours = (time.process_time() - began) / len(rows)

    import lime.lime_tabular as library

    features = scores.graph["student"].x.nan_to_num()
    explainer = library.LimeTabularExplainer(features.numpy(), mode="regression", random_state=0)
    began = time.process_time()
    for row in rows[:reference_students]:

        def full_pass(own: torch.Tensor, row: int = row) -> torch.Tensor:
            graph = copy.copy(scores.graph)
            graph["student"].x = graph["student"].x.clone()
            graph["student"].x[row] = own.flatten()
            return scores.model(graph).logit[row].sigmoid()

        with torch.no_grad():
            explainer.explain_instance(
                features[row].numpy(),
                lambda samples: np.array([full_pass(own).item() for own in torch.tensor(samples).float()]),
                num_samples=SETTINGS.lime_samples,
            )
        own = features[None, row]
        low, high = explanations.bounds(scores, features, own)
        explanations.descend(full_pass, own, low, high, explanations.STEPS)
    stock = (time.process_time() - began) / len(rows[:reference_students])
    return {"ours": ours, "stock": stock, "times_faster": stock / ours}


def student_figures(scores: Scores, explanations: Explanations) -> pd.DataFrame:
    """A row for each student at risk."""
    students, limit = explanations.students.values(), astuple(explanations.effort_limit)
    rows = np.array(list(explanations.students), dtype=int)
    second = FactorLime(scores, SETTINGS.model_copy(update={"seed": SETTINGS.seed + 1}))
    again = second.bars(rows, second.weights(rows))
    return pd.DataFrame(
        {
            "cohort": scores.snapshot.course.name,
            "row": student.row,
            "complete": bool(student.reason and student.plan.steps and student.lime and student.shap),
            "under_half": student.plan.risk_after_plan < 0.5,
            "under_half_carrying_on": student.plan.risk_carrying_on < 0.5,
            "within_limit": all(
                np.array(astuple(student.plan.effort)) <= np.fmax(limit, astuple(student.plan.recent_effort))
            ),
            "low_marks": any(atom.observed for atom in student.chain.atoms if atom.name == "low_scores"),
            "risk_after_plan": student.plan.risk_after_plan,
            "shared": len({bar.name for bar in student.lime[:TOP]} & {bar.name for bar in bars[:TOP]}),
            "shap_error": max(abs(atom.base + atom.values.sum() - atom.output) for atom in student.shap),
        }
        for student, bars in zip(students, again, strict=True)
    )


def day_figures(cohorts: list[CohortTables], model_folder: Path, day: int, sample: int) -> dict[str, float]:
    model = load_model(model_folder)
    scored = [score_cohort(model, tables, day) for tables in cohorts]
    began = time.process_time()
    explained = [explain_cohort(scores, SETTINGS) for scores in scored]
    seconds = time.process_time() - began
    students = pd.concat(map(student_figures, scored, explained), ignore_index=True)

    chosen, errors = students.sample(min(sample, len(students)), random_state=0), []
    for tables, scores in zip(cohorts, scored, strict=True):
        planner = Planner(scores, SETTINGS)
        for student in chosen[chosen.cohort == tables.course.name].itertuples():
            errors.append(
                abs(student.risk_after_plan - risk_by_full_run(tables, scores, planner, student.row))
            )

    raised = share_raised(pd.concat(map(risk_rises, scored))).stack()
    return {
        "students at risk": len(students),
        "with a reason, a plan, LIME and SHAP": students.complete.mean(),
        "plans within the effort limit": students.within_limit.mean(),
        "plans under 0.5": students.under_half.mean(),
        "  of students with low marks": students.under_half[students.low_marks].mean(),
        "  of the others": students.under_half[~students.low_marks].mean(),
        "under 0.5 carrying on as now": students.under_half_carrying_on.mean(),
        f"largest gap to a full run, of {len(errors)}": max(errors, default=np.nan),
        "top 5 shared by two LIME seeds, median": students.shared.median(),
        "students with at least 4 shared": (students.shared >= 4).mean(),
        "largest SHAP additivity error": students.shap_error.max(),
        **{f"risk raised by {deed}, {whom}": share for (deed, whom), share in raised.items()},
        "CPU seconds to explain every cohort": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a drop, or a dataset that has been read from one")
    parser.add_argument("model", type=Path, help="a saved model's folder")
    parser.add_argument("--presentation", default="2014J")
    parser.add_argument("--days", default="28,56,168")
    parser.add_argument("--sample", type=int, default=100, help="plans to check against a full run, each day")
    parser.add_argument("--stock", action="store_true", help="time the stock way too, on day 56")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_dataset = (arguments.data / INDEX).exists()
        dataset = Dataset(arguments.data) if is_dataset else read_drop(arguments.data, Path(scratch))
        names = [course.name for course in dataset.courses if course.presentation == arguments.presentation]
        cohorts = [dataset.cohort(name) for name in names]
    days = map(int, arguments.days.split(","))
    figures = {f"day {day}": day_figures(cohorts, arguments.model, day, arguments.sample) for day in days}
    print(pd.DataFrame(figures).to_string(float_format="{:.4g}".format))
    if arguments.stock:
        model = load_model(arguments.model)
        timings = {t.course.name: lime_and_plan_seconds(score_cohort(model, t, 56)) for t in cohorts}
        print(pd.DataFrame(timings).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
