"""Every experiment, in the order of the report."""

from nesydrop.study.context import Experiment
from nesydrop.study.design import Design, Variant
from nesydrop.study.experiments.accuracy import (
    ablate,
    compare_baselines,
    measure_accuracy,
    measure_by_day,
    measure_live,
)
from nesydrop.study.experiments.data import describe_data, describe_graphs, vary_thresholds
from nesydrop.study.experiments.explanations import (
    attribute_by_lime,
    attribute_by_shap,
    examine_rules,
    route_everyone,
    search_counterfactuals,
)


def _first_seed(design: Design) -> tuple[Variant, ...]:
    return design.published()[:1]


EXPERIMENTS = (
    Experiment("data", "The data and its atoms", describe_data),
    Experiment("thresholds", "Sensitivity to thresholds", vary_thresholds),
    Experiment("graphs", "The graphs", describe_graphs),
    Experiment("accuracy", "Training and test accuracy", measure_accuracy, Design.published),
    Experiment(
        "baselines",
        "Baselines",
        compare_baselines,
        lambda design: (*_first_seed(design), design.without_atom_inputs(), *design.graph_baselines()),
    ),
    Experiment("ablations", "Ablations", ablate, lambda design: (*_first_seed(design), *design.ablations())),
    Experiment("rules", "Rules and atom predictors", examine_rules, Design.published),
    Experiment("shap", "SHAP", attribute_by_shap, _first_seed),
    Experiment("lime", "LIME", attribute_by_lime, _first_seed),
    Experiment("counterfactuals", "Counterfactuals", search_counterfactuals, _first_seed),
    Experiment("interventions", "Interventions", route_everyone, _first_seed),
    Experiment("live", "The live architecture", measure_live, Design.live_at_end_of_course),
    Experiment(
        "by_day",
        "By day of course",
        measure_by_day,
        lambda design: (*_first_seed(design), design.live_by_day()),
    ),
)
