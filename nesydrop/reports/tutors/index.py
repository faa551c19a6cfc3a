"""The night's index: each cohort's summary, and the cohorts that are missing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from urllib.parse import quote

from nesydrop.reports.cohort_data import CaseCounts, CohortSummary
from nesydrop.reports.pages import render


def write_night_index(
    path: Path,
    as_of: date,
    cohorts: Sequence[tuple[CohortSummary, str]],
    missing: Mapping[str, str] | None = None,
    tutors: Mapping[str, str] | None = None,
) -> None:
    """Each summary and tutor comes with its page's path, relative to the index.

    `missing` says why a cohort is absent.
    """
    totals: dict[str, CaseCounts] = defaultdict(CaseCounts)
    for summary, _ in cohorts:
        for tutor, counts in summary.tutors.items():
            totals[tutor] += counts
    links = [(summary, quote(report)) for summary, report in cohorts]
    page = render(
        "tutors/index.html",
        as_of=as_of,
        cohorts=sorted(links, key=lambda pair: pair[0].cohort),
        summaries=[summary for summary, _ in cohorts],
        missing=missing or {},
        tutors=[(tutor, totals[tutor], quote(link)) for tutor, link in sorted((tutors or {}).items())],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
