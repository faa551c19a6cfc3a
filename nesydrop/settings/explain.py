"""How explanations and plans are made."""

from pydantic import Field, NonNegativeInt

from nesydrop.settings.section import Section


class ExplainSettings(Section):
    """How explanations and plans are made."""

    plan_days: int = Field(default=14, ge=1, le=56)
    """Days that a plan covers."""
    effort_percentile: float = Field(default=75, gt=0, le=100)
    """A plan asks no more days of study than this percentile of past students who recovered did."""
    lime_samples: int = Field(default=256, ge=64, le=5000)
    """Perturbations of each student. More give steadier bars, and take longer."""
    shap_background: int = Field(default=200, ge=1, le=1000)
    """Students, spread evenly over the cohort's risks, whom SHAP compares with."""
    seed: NonNegativeInt = 0
    """Seeds LIME's perturbations."""
