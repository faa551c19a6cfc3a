"""The data: its overview (Figure 2), the atoms (Table 1, Figure 3) and the test cohorts (Table 3)."""

import numpy as np
import pandas as pd

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.outcomes import dropout
from nesydrop.evaluation.metrics import auc
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result


def describe_data(bench: Bench) -> Result:
    everyone = pd.concat(_students(bench, name) for name in bench.material.roles)
    known = everyone.dropna(subset="dropout")
    fired = known[[atom.name for atom in bench.design.paper.recipe.atoms]]
    rates = {"dropouts": fired[known.dropout == 1].mean(), "retained": fired[known.dropout == 0].mean()}
    atoms = pd.DataFrame(rates).assign(lift=rates["dropouts"] / rates["retained"], coverage=fired.mean())
    sizes = {"students": ("dropout", "size"), "dropout_rate": ("dropout", "mean")}
    return {
        "enrolments": len(everyone),
        "dropouts": int(known.dropout.sum()),
        "dropout_rate": known.dropout.mean(),
        "results": known.final_result.value_counts().to_dict(),
        "modules": everyone.groupby("module").agg(**sizes).to_dict("index"),
        "cohorts": everyone.groupby("cohort").agg(**sizes).to_dict("index"),
        "atoms": atoms.to_dict("index"),
        "correlations": fired.corr().to_dict(),
        "dropouts_already_gone": known.left[known.dropout == 1].mean(),
        "auc_of_last_login": auc(known.dropout, -known.last_login.fillna(-np.inf)),
    }


def _students(bench: Bench, name: str) -> pd.DataFrame:
    material, recipe = bench.material, bench.design.paper.recipe
    measures = Measures(material.snapshot(name))
    students, course = measures.snapshot.students, measures.snapshot.course
    results = material.dataset.students(name).set_index("id_student").loc[students.id_student]
    return pd.DataFrame(recipe.observe(measures), columns=[atom.name for atom in recipe.atoms]).assign(
        cohort=name,
        module=course.module,
        final_result=results.final_result.to_numpy(),
        dropout=dropout(results),
        left=students.date_unregistration.notna(),
        last_login=measures.activity.last_login - course.length,
    )
