"""What an experiment is, the context that it works with, and its MLflow run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nesydrop.cache import checksums, content_hash
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.progress import with_progress
from nesydrop.services.mlflow.tracking import Tracking
from nesydrop.study.cache import CachedResult, Result
from nesydrop.study.data import StudyData
from nesydrop.study.design import Design, Variant
from nesydrop.study.fits import Fit


def log_result(tracking: Tracking, cached: CachedResult, params: Mapping[str, Any]) -> None:
    """Once, however often the study resumes. A training's curves and an experiment's numbers are metrics."""
    # Beside the cached folder, which counts as damaged if anything in it changes.
    logged, result = cached.folder.parent.with_suffix(".logged"), content_hash(checksums(cached.folder))
    if logged.exists() and logged.read_text() == result:
        return
    numbers = pd.json_normalize(cached.result).select_dtypes("number")
    metrics = {
        name: values.item() for name, values in numbers.items() if name.replace(".", "_").isidentifier()
    }
    with tracking.run("study", name=cached.name, params=params, tags={"key": cached.folder.name}) as run:
        run.log_metrics(metrics | {"cpu_seconds": cached.cpu_seconds, "wall_seconds": cached.wall_seconds})
        if isinstance(curves := cached.result.get("curves"), dict):
            run.log_curves(pd.DataFrame(curves))
    logged.write_text(result)


@dataclass(frozen=True)
class Context:
    """What an experiment works with."""

    data: StudyData
    design: Design
    fits: tuple[Fit, ...]
    """Those of the experiment's variants, in their order."""
    folder: Path

    def scores(self) -> Iterator[Scores]:
        """The first fit's scores of each cohort, under the paper's protocol."""
        for name in with_progress(list(self.data.roles), "Cohorts"):
            yield score_snapshot(self.fits[0].model, self.data.snapshot(name))


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    run: Callable[[Context], Result]
    variants: Callable[[Design], Sequence[Variant]] = lambda design: ()
    """The models that it needs. Experiments that name the same one share its training."""
