"""What the paper lacks: the `live` architecture under its protocol, and both presets by day of course."""

import numpy as np

from nesydrop.evaluation.hindsight import DAYS, score_in_hindsight
from nesydrop.evaluation.intervals import Estimate, resample
from nesydrop.evaluation.metrics import accuracy_by_day, auc_statistic
from nesydrop.study.bench import Bench
from nesydrop.study.classification import classify, over_seeds
from nesydrop.study.experiments.rules import examine_atoms
from nesydrop.study.pieces import Result
from nesydrop.study.tabular import random_forest, tabular_verdicts


def measure_live(bench: Bench) -> Result:
    """Against a forest on each set of inputs. A lead is the seeds' mean AUC less the forest's."""
    seeds = [auc_statistic(fit.test.dropout.to_numpy(), fit.test.logit.to_numpy()) for fit in bench.fits]
    presets = bench.design.settings_a_and_b() | {"live": bench.fits[0].variant.preset}

    def against(dropout: np.ndarray, logit: np.ndarray) -> Result:
        forest = auc_statistic(dropout, logit)
        samples = resample(
            bench.fits[0].test.index,
            lambda weights: np.mean([seed(weights) for seed in seeds], axis=0) - forest(weights),
        )
        lead = Estimate.of(samples)
        return classify(dropout, logit) | {"lead": lead.value, "lead_interval": [lead.low, lead.high]}

    return {
        "test": over_seeds(bench.fits),
        "atoms": examine_atoms(bench),
        "forests": {
            name: against(*tabular_verdicts(bench, random_forest(bench), preset))
            for name, preset in presets.items()
        },
    }


def measure_by_day(bench: Bench) -> Result:
    """The test cohorts' enrolled students, from what was known on each day, up to the last that all ran."""
    dataset = bench.material.dataset
    courses = [dataset.course(name) for name in bench.material.cohorts("test")]
    last = min(course.length for course in courses)
    days = [*(day for day in DAYS if day < last), last]
    return {
        fit.variant.preset.name: accuracy_by_day(score_in_hindsight(fit.model, dataset, courses, days))
        .drop("mean")
        .reset_index(names="day")
        .to_dict("list")
        for fit in bench.fits
    }
