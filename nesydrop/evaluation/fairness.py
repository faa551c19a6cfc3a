"""The fairness audit: whether a model serves some groups worse, and whether a challenger would."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.features.background import DEPRIVATION
from nesydrop.cohorts.rowwise import ratio
from nesydrop.evaluation.metrics import Estimate, paired, resample, with_outcome
from nesydrop.tables.schema import COHORT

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

FEWEST_CASES = 30
"""People of a group that a figure needs behind it. With fewer it is not shown, and joins no gap."""
SMALLEST_WIDENING = 0.02
ALPHA = 0.05

MEASURES = {
    "missed": "Missed students",
    "false_alarms": "False alarms",
    "calibration": "Risk less outcome rate",
    "missed_within_cohort": "Missed, against classmates",
    "false_alarms_within_cohort": "False alarms, against classmates",
}
GATED = ("missed_within_cohort", "false_alarms_within_cohort", "calibration")
"""Not the pooled rates. Groups choose different modules, so those move apart whenever a model learns that one
module is safer than another, and the gate would keep a worse model for ever."""


@dataclass(frozen=True)
class GroupAudit:
    name: str
    people: int
    dropouts: int
    figures: dict[str, Estimate | None]
    """By `MEASURES`. None is too few cases."""


@dataclass(frozen=True)
class AttributeAudit:
    attribute: str
    groups: tuple[GroupAudit, ...]
    gaps: dict[str, Estimate | None]
    """The highest group less the lowest. None unless two groups have enough cases."""


@dataclass(frozen=True)
class WidenedGap:
    attribute: str
    measure: str
    champion: float
    challenger: float

    def __str__(self) -> str:
        return (
            f"The gap by {ATTRIBUTES[self.attribute].lower()} ({MEASURES[self.measure].lower()}) "
            f"widens from {self.champion:.1%} to {self.challenger:.1%}."
        )


def groups_of(rows: pd.DataFrame, attribute: str) -> pd.Series:
    """Each row's group, as a category. A blank is a group of its own, and an unknown value keeps its name."""
    names = rows[attribute].astype(object).fillna(NOT_RECORDED).replace(_NAMES[attribute])
    present = set(names.unique())
    order = dict.fromkeys([*_NAMES[attribute].values(), *sorted(present - {NOT_RECORDED}), NOT_RECORDED])
    return names.astype(pd.CategoricalDtype([name for name in order if name in present]))


def audit(rows: pd.DataFrame) -> tuple[AttributeAudit, ...]:
    """Each attribute's groups, over all the days in `rows` together. Those `at_risk` count as flagged."""
    rows = with_outcome(rows)
    return tuple(_audit_attribute(rows, attribute) for attribute in ATTRIBUTES)


def widened_gaps(challenger: pd.DataFrame, champion: pd.DataFrame) -> list[WidenedGap]:
    """Gaps that grow by two points or more, and by more than chance explains over all the gaps tested."""
    challenger, champion = paired(challenger, champion)
    # `margin` is two-sided, and only a wider gap counts.
    alpha = 2 * ALPHA / (len(ATTRIBUTES) * len(GATED))
    widened = []
    for attribute in ATTRIBUTES:
        groups = groups_of(challenger, attribute)
        new, old = _sample(challenger, groups), _sample(champion, groups)
        for measure in GATED:
            after, before = _spread(new[measure]), _spread(old[measure])
            change = Estimate.of(after - before)
            if change.value >= SMALLEST_WIDENING and change.value > change.margin(alpha):
                widened.append(WidenedGap(attribute, measure, float(before[0]), float(after[0])))
    return widened


def _audit_attribute(rows: pd.DataFrame, attribute: str) -> AttributeAudit:
    groups = groups_of(rows, attribute)
    samples = _sample(rows, groups)
    audits = []
    for number, name in enumerate(groups.cat.categories):
        figures = {measure: _estimate(samples[measure][number]) for measure in MEASURES}
        members = rows[groups == name]
        dropouts = members.id_student[members.dropout == 1].nunique()
        audits.append(GroupAudit(name, members.id_student.nunique(), dropouts, figures))
    return AttributeAudit(attribute, tuple(audits), {m: _estimate(_gap(samples[m])) for m in MEASURES})


def _sample(rows: pd.DataFrame, groups: pd.Series) -> dict[str, np.ndarray]:
    """[groups, samples] for each measure, NaN for a group with too few cases."""
    flagged, left, stayed = rows.at_risk, rows.dropout, 1 - rows.dropout
    errors = rows.assign(error=flagged != left, group=groups)
    fractions = {
        "missed": (left * ~flagged, left),
        "false_alarms": (stayed * flagged, stayed),
        "calibration": (rows.risk - left, left + stayed),
        "missed_within_cohort": _against_classmates(errors, dropout=1),
        "false_alarms_within_cohort": _against_classmates(errors, dropout=0),
    }
    person = pd.factorize(rows.id_student, sort=True)[0]
    shape = (len(MEASURES), len(groups.cat.categories), person.max() + 1)
    totals, counts = np.zeros(shape), np.zeros(shape)
    for number, measure in enumerate(MEASURES):
        for sums, values in zip((totals, counts), fractions[measure], strict=True):
            np.add.at(sums[number], (groups.cat.codes, person), values.to_numpy(float))
    counts *= np.count_nonzero(counts, axis=2, keepdims=True) >= FEWEST_CASES
    samples = resample(pd.Series(range(shape[2])), lambda weights: ratio(totals @ weights, counts @ weights))
    return dict(zip(MEASURES, samples, strict=True))


def _against_classmates(rows: pd.DataFrame, dropout: int) -> tuple[pd.Series, pd.Series]:
    """Each row's part in the top and bottom of a group's error rate above its cohorts', for one outcome.

    A group that fills a cohort is mostly compared with itself there, and the bottom allows for that. With
    two groups, their gap is then the coefficient of a regression with an intercept for each cohort and day.
    """
    cases = rows[rows.dropout == dropout]
    classmates = cases.groupby([*COHORT, "day"]).error
    group_here = cases.groupby([*COHORT, "day", "group"]).error
    share_here = group_here.transform("size") / classmates.transform("size")
    share = cases.groupby("group").error.transform("size") / len(cases)
    excess, others = cases.error - classmates.transform("mean"), (1 - share_here) / (1 - share)
    return excess.reindex(rows.index, fill_value=0), others.reindex(rows.index).fillna(0)


def _gap(samples: np.ndarray) -> np.ndarray:
    """In every sample, between the two groups that are furthest apart in the data."""
    if np.count_nonzero(~np.isnan(samples[:, 0])) < 2:
        return np.full(samples.shape[1], np.nan)
    return samples[np.nanargmax(samples[:, 0])] - samples[np.nanargmin(samples[:, 0])]


def _spread(samples: np.ndarray) -> np.ndarray:
    """The highest group less the lowest, whichever they are in each sample."""
    return np.fmax.reduce(samples) - np.fmin.reduce(samples)


def _estimate(samples: np.ndarray) -> Estimate | None:
    return None if np.isnan(samples[0]) else Estimate.of(samples)
