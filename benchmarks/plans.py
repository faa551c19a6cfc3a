"""Set plans' what-ifs against what really happened to the students who did as their plan asked.

python -m benchmarks.plans DROP_OR_DATASET MODEL_FOLDER [--presentation 2014J] [--days 28,56,112,168]

Nobody was given these plans. A student "did it" if they handed in all that it named and were online on at
least as many days as it asked, and did "no more" if that was within a day of it.
"""

import numpy as np
import pandas as pd

from benchmarks.explanations import SETTINGS, read_arguments
from nesydrop.explain.plans.planner import Planner
from nesydrop.explain.plans.what_if import online_on
from nesydrop.explain.situation import Situations
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import score_cohort
from nesydrop.tables.dataset import CohortTables


def plans_and_outcomes(model: NeSyDrop, tables: CohortTables, day: int) -> pd.DataFrame:
    """A row for each student at risk. `risk_later` is NaN if they left meanwhile."""
    scores, later = (score_cohort(model, tables, when) for when in (day, day + SETTINGS.plan_days))
    rows, situations = np.flatnonzero(scores.at_risk), Situations(scores)
    planner = Planner(situations, SETTINGS)
    plans, demands = planner.plans(rows, [situations.of(row) for row in rows]), planner.demands(rows)
    days, size = planner.status_quo.open_days, scores.measures.size
    own_pace = online_on(planner.status_quo.clicks, size, days).sum(axis=1)[rows]
    then = pd.Index(later.snapshot.students.id_student).get_indexer(scores.snapshot.students.id_student[rows])
    online = np.count_nonzero(later.measures.activity.by_day[then, -SETTINGS.plan_days :], axis=1)
    spare = online - np.maximum(demands.days_online, own_pace)
    did = (
        (then >= 0) & (spare >= 0) & ~(demands.asked & ~later.measures.coursework.submitted[then]).any(axis=1)
    )
    columns = {
        "risk": scores.risk[rows],
        "risk_after_plan": [plan.risk_after_plan for plan in plans],
        "risk_later": np.where(then >= 0, later.risk[then], np.nan),
        "did": did,
        "no_more": did & (spare <= 1),
    }
    return pd.DataFrame(columns)


def summary(rows: pd.DataFrame, threshold: float) -> pd.Series:
    figures = {
        "plans": len(rows),
        "risk on the day": rows.risk.mean(),
        "risk_after_plan": rows.risk_after_plan.mean(),
        "risk 14 days later": rows.risk_later.mean(),
        "mean absolute gap": (rows.risk_after_plan - rows.risk_later).abs().mean(),
        "shown under the threshold": (rows.risk_after_plan < threshold).mean(),
        "really under it": (rows.risk_later < threshold).mean(),
    }
    return pd.Series(figures)


def main() -> None:
    model, cohorts, days, _ = read_arguments(__doc__, "28,56,112,168")
    rows = pd.concat(plans_and_outcomes(model, tables, day) for tables in cohorts for day in days)
    groups = {
        "everyone at risk": rows,
        "did it": rows[rows.did],
        "and no more": rows[rows.no_more],
        "at 95% or more": rows[rows.risk >= 0.95],
        "of those, did it": rows[(rows.risk >= 0.95) & rows.did],
    }
    table = pd.DataFrame({name: summary(group, model.preset.at_risk) for name, group in groups.items()})
    print(table.to_string(float_format="{:.5g}".format))


if __name__ == "__main__":
    main()
