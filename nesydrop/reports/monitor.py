"""The monitor's page."""

import math

from nesydrop.evaluation.concerns import Review
from nesydrop.reports.pages import render


def monitor_page(review: Review) -> str:
    return render("monitor.html", review=review, unbounded=math.inf)
