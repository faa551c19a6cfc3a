"""When drift and lost accuracy raise an alert."""

from pydantic import Field, PositiveFloat, PositiveInt

from nesydrop.settings.section import Section


class MonitorSettings(Section):
    """When drift and lost accuracy raise an alert."""

    past_presentations: PositiveInt = 3
    """How many of a module's latest presentations a running cohort is compared with, on the same day."""
    click_factor: float = Field(default=1.35, gt=1)
    """How many times more, or fewer, clicks on an active day than usual is drift, over the course so far."""
    recent_click_factor: float = Field(default=1.55, gt=1)
    """How many times fewer is drift over the last 14 days, which vary more."""
    active_days_factor: float = Field(default=1.4, gt=1)
    """How many times more, or fewer, active days so far than usual is drift."""
    work_change: PositiveFloat = 0.15
    """The change in the share of due work handed in that is drift."""
    mark_change: PositiveFloat = 10
    """The change in the average mark, out of 100, that is drift."""
    risk_change: PositiveFloat = 0.12
    """The change in the average risk that is drift."""
    input_distance: PositiveFloat = 0.25
    """The median feature's Kolmogorov-Smirnov distance from the nearest past presentation that is drift."""
    risk_distance: PositiveFloat = 0.3
    """The same for the risks."""
    remind_days: PositiveInt = 28
    """Days before drift that has not gone away alerts again. Every report shows it meanwhile."""
    auc_loss: PositiveFloat = 0.05
    """How far the AUC of published scores may fall below the model's on the module's past presentations."""
    least_auc: float = Field(default=0.6, ge=0.5, lt=1)
    """The AUC below which published scores alert whatever the past, as for a new module."""
    calibration_error: PositiveFloat = 0.1
    """The calibration error of published scores that alerts."""
