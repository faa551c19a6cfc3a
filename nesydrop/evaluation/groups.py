"""The groups of students that the fairness audit compares."""

import pandas as pd

from nesydrop.cohorts.features.background import DEPRIVATION

ATTRIBUTES = {"gender": "Gender", "disability": "Disability", "age_band": "Age", "imd_band": "Deprivation"}
NOT_RECORDED = "Not recorded"

_NAMES = {
    "gender": {"F": "Women", "M": "Men"},
    "disability": {"Y": "Declared", "N": "None declared"},
    "age_band": {"0-35": "Under 35", "35-55": "35 to 55", "55<=": "55 and over"},
    # Ten bands would leave each too small to tell anything.
    "imd_band": dict.fromkeys(DEPRIVATION[:3], "Most deprived 30%")
    | dict.fromkeys(DEPRIVATION[3:7], "Middle 40%")
    | dict.fromkeys(DEPRIVATION[7:], "Least deprived 30%"),
}


def groups_of(rows: pd.DataFrame, attribute: str) -> pd.Series:
    """Each row's group, as a category. A blank is a group of its own, and an unknown value keeps its name."""
    names = rows[attribute].astype(object).fillna(NOT_RECORDED).replace(_NAMES[attribute])
    present = set(names.unique())
    order = dict.fromkeys([*_NAMES[attribute].values(), *sorted(present - {NOT_RECORDED}), NOT_RECORDED])
    return names.astype(pd.CategoricalDtype([name for name in order if name in present]))
