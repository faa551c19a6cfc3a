"""What an experiment is, the context that it works with, and its MLflow run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.progress import with_progress
from nesydrop.services.mlflow.tracking import Tracking
from nesydrop.study.cache import Piece, Result
from nesydrop.study.data import Material
from nesydrop.study.design import Design, Variant
from nesydrop.study.fits import Fit

RUN = "mlflow_run.txt"


def log_piece(tracking: Tracking, piece: Piece, params: Mapping[str, Any]) -> None:
    """Once, however often the study resumes. A training's curves and an experiment's numbers are metrics."""
    if (piece.folder / RUN).exists():
        return
    numbers = pd.json_normalize(piece.result).select_dtypes("number")
    metrics = {
        name: values.item() for name, values in numbers.items() if name.replace(".", "_").isidentifier()
    }
    with tracking.run("study", name=piece.name, params=params, tags={"key": piece.key}) as run:
        run.log_metrics(metrics | {"cpu_seconds": piece.cpu_seconds, "wall_seconds": piece.wall_seconds})
        if isinstance(curves := piece.result.get("curves"), dict):
            run.log_curves(pd.DataFrame(curves))
    (piece.folder / RUN).write_text(run.id)


@dataclass(frozen=True)
class Bench:
    material: Material
    design: Design
    fits: tuple[Fit, ...]
    """Those of the experiment's variants, in their order."""
    folder: Path

    def scores(self) -> Iterator[Scores]:
        """The first fit's scores of each cohort, under the paper's protocol."""
        for name in with_progress(list(self.material.roles), "Cohorts"):
            yield score_snapshot(self.fits[0].model, self.material.snapshot(name))


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    run: Callable[[Bench], Result]
    variants: Callable[[Design], Sequence[Variant]] = lambda design: ()
    """The models that it needs. Experiments that name the same one share its training."""
