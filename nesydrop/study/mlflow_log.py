"""One MLflow run for each piece of the study."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nesydrop.services.tracking import Tracking
from nesydrop.study.pieces import Piece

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
