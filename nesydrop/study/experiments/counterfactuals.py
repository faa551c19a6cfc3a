"""The paper's gradient search (section 4.6.4 and Figure 16), for every at-risk student."""

import numpy as np
import pandas as pd

from nesydrop.explain.gradient_search import gradient_search
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result

NOTICEABLE = 0.05
"""The smallest change that counts as one, as a share of the input's range."""
RISKIEST = 20
EXAMPLES = 6


def search_counterfactuals(bench: Bench) -> Result:
    found = [gradient_search(scores) for scores in bench.scores()]
    before, after, flipped, change = (
        np.concatenate([getattr(cohort, part) for cohort in found])
        for part in ("risk_before", "risk_after", "flipped", "change")
    )
    names = [feature.name for feature in bench.design.paper.recipe.inputs]
    changes = pd.DataFrame(change, columns=names).where(np.abs(change) >= NOTICEABLE)
    outcomes = pd.DataFrame(
        {"flipped": flipped, "reduction": before - after, "inputs_changed": changes.count(axis=1)}
    )
    shares = pd.DataFrame({"raised": (changes > 0).mean(), "lowered": (changes < 0).mean()})
    shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False).index]
    by_risk = np.argsort(-before)
    return {
        "students": len(before),
        "everyone": outcomes.mean().to_dict(),
        "riskiest": outcomes.iloc[by_risk[:RISKIEST]].mean().to_dict(),
        "changes": shares[shares.sum(axis=1) > 0].to_dict("index"),
        "examples": [
            {"before": before[row], "after": after[row], "changes": changes.iloc[row].dropna().to_dict()}
            for row in (part[0] for part in np.array_split(by_risk, EXAMPLES) if len(part))
        ],
    }
