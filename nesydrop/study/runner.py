"""The study's runner: each missing result, then results.json and report.html."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from markupsafe import Markup

from nesydrop.cache import content_hash
from nesydrop.errors import NesyDropError
from nesydrop.reports.pages import render
from nesydrop.services.mlflow.tracking import Tracking
from nesydrop.study import figures
from nesydrop.study.cache import CachedResult, Result, ResultCache
from nesydrop.study.claims import NOTABLE
from nesydrop.study.context import Context, Experiment, log_result
from nesydrop.study.data import StudyData
from nesydrop.study.design import Design, Variant
from nesydrop.study.experiments.catalogue import EXPERIMENTS
from nesydrop.study.experiments.explanations import CARDS
from nesydrop.study.figures import LABELS
from nesydrop.study.fits import Fit, fit_key, train_variant
from nesydrop.study.results import at, gather_results, write_results


def write_report(results: Result, experiments: dict[str, CachedResult], path: Path) -> None:
    """A section for each experiment that has run, from the template of its name."""
    routed = experiments.get("interventions")
    page = render(
        "study/report.html",
        results=results,
        done=[experiment for experiment in EXPERIMENTS if experiment.name in experiments],
        missing=[experiment.name for experiment in EXPERIMENTS if experiment.name not in experiments],
        draw=figures,
        svg=figures.inline_svg,
        at=at,
        notable=NOTABLE,
        labels=LABELS,
        cards=Markup((routed.folder / CARDS).read_text("utf-8") if routed else ""),
    )
    path.write_text(page, "utf-8")


@dataclass(frozen=True)
class Study:
    data: StudyData
    design: Design
    out: Path
    tracking: Tracking

    def run(self, only: Collection[str] = ()) -> Result:
        """With `only`, those experiments alone. The report also holds others that are done and current."""
        names = [experiment.name for experiment in EXPERIMENTS]
        if unknown := sorted(set(only) - set(names)):
            raise NesyDropError(
                f"There is no experiment {', '.join(unknown)}. Choose from {', '.join(names)}."
            )
        self._cache.root.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._cache.root / "lock").acquire(blocking=False)
        except Timeout:
            raise NesyDropError(
                f"Another study is writing to {self.out}. Wait, or use another folder."
            ) from None
        with lock:
            for experiment in EXPERIMENTS:
                if not only or experiment.name in only:
                    self._conduct(experiment)
            return self._publish()

    @property
    def _cache(self) -> ResultCache:
        return ResultCache(self.out / "pieces")

    def _conduct(self, experiment: Experiment) -> None:
        fits = tuple(map(self._fit, experiment.variants(self.design)))
        cached = self._cache.get(
            *self._experiment_key(experiment),
            lambda folder: experiment.run(Context(self.data, self.design, fits, folder)),
        )
        log_result(self.tracking, cached, {"data_version": self.data.dataset.version})

    def _fit(self, variant: Variant) -> Fit:
        cached = self._cache.get(*self._model_key(variant), partial(train_variant, self.data, variant))
        preset = asdict(variant.preset) | {"network": variant.network.__name__}
        log_result(self.tracking, cached, {"data_version": self.data.dataset.version, "preset": preset})
        return Fit(variant, cached)

    def _model_key(self, variant: Variant) -> tuple[str, str]:
        return f"models/{variant.name}", fit_key(self.data, variant)

    def _experiment_key(self, experiment: Experiment) -> tuple[str, str]:
        """Every experiment reads what the published model does: the data, the split and the paper preset."""
        variants = (self.design.published()[0], *experiment.variants(self.design))
        keys = [fit_key(self.data, variant) for variant in variants]
        return f"experiments/{experiment.name}", content_hash(self.design.trees, *keys)

    def _publish(self) -> Result:
        experiments: dict[str, CachedResult] = {}
        models: dict[str, CachedResult] = {}
        for experiment in EXPERIMENTS:
            if cached := self._cache.find(*self._experiment_key(experiment)):
                experiments[experiment.name] = cached
            for variant in experiment.variants(self.design):
                if cached := self._cache.find(*self._model_key(variant)):
                    models[variant.name] = cached
        results = gather_results(self.data, self.design, experiments, list(models.values()))
        write_results(results, self.out / "results.json")
        write_report(results, experiments, self.out / "report.html")
        return results
