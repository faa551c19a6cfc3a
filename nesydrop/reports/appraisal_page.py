"""What the model card and the backtest share: the labels of `appraisal.html`, and their pair of files."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from nesydrop.evaluation import fairness
from nesydrop.evaluation.appraisal import ATOM_CALIBRATION_LIMIT
from nesydrop.evaluation.groups import ATTRIBUTES
from nesydrop.evaluation.metrics import FIGURES
from nesydrop.reports.pages import render


def write_page_and_figures(page: Path, template: str, figures: Any, **values: Any) -> Path:
    """Write `page`, and the dataclass `figures` beside it as JSON, where an undefined figure is null."""
    html = render(
        template,
        figure_labels=FIGURES,
        attribute_labels=ATTRIBUTES,
        measure_labels=fairness.MEASURES,
        fewest_cases=fairness.FEWEST_CASES,
        atom_limit=ATOM_CALIBRATION_LIMIT,
        **values,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    page.with_suffix(".json").write_bytes(TypeAdapter(type(figures)).dump_json(figures, indent=1))
    page.write_text(html, encoding="utf-8")
    return page
