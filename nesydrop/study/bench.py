"""What an experiment is, and what it has to work with."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.progress import with_progress
from nesydrop.study.design import Design, Variant
from nesydrop.study.fits import Fit
from nesydrop.study.material import Material
from nesydrop.study.pieces import Result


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
