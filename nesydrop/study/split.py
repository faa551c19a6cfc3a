"""The paper's split of cohorts (section 3.3.2)."""

from typing import Literal

import numpy as np

from nesydrop.errors import NesyDropError

Role = Literal["training", "validation", "test"]

TEST_COHORTS = ("CCC_2014J", "DDD_2013J", "EEE_2014B")
HELD_OUT_SHARE = 3 / 22
SEED = 42


def split_cohorts(names: list[str]) -> dict[str, Role]:
    """Each cohort's role: 16, 3 and 3 of OULAD's 22, and the same shares of other data.

    The paper names its test cohorts but not those for validation, which are drawn with its seed.
    """
    if len(names) < 3:
        raise NesyDropError(
            "The study needs three finished cohorts with results, to train, validate and test on, "
            f"and the data has {len(names)}."
        )
    count = max(round(HELD_OUT_SHARE * len(names)), 1)
    drawn = np.random.default_rng(SEED).permutation(sorted(names)).tolist()
    named = set(TEST_COHORTS) <= set(names) and len(names) >= len(TEST_COHORTS) + 2
    test = TEST_COHORTS if named else drawn[:count]
    validation = [name for name in drawn if name not in test][:count]
    return {
        name: "test" if name in test else "validation" if name in validation else "training"
        for name in sorted(names)
    }
