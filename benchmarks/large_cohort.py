"""The network's share of training and scoring, on the dense path and on stock `HGTConv`.

python -m benchmarks.large_cohort WORKSPACE AS_OF
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import torch

from benchmarks.stock import StockNetwork
from nesydrop.cohorts.examples import gather_examples
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import LIVE
from nesydrop.model.scoring import score_cohort
from nesydrop.model.training import train_model
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.retraining import training_courses
from nesydrop.pipeline.workspace import Workspace

STEPS = 100


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - began


def main(folder: str, night: str) -> None:
    workspace = Workspace.open(folder)
    as_of, settings = workspace.as_of(night), workspace.settings.changed("model", steps=STEPS)
    dataset = dataset_for(workspace, as_of)
    examples = gather_examples(
        dataset,
        courses := training_courses(dataset, as_of),
        as_of,
        recipe=LIVE.recipe,
        relations=LIVE.relations,
        settings=settings.cohorts,
        cache=workspace.cache("graphs"),
    )
    # A cohort's graph is fullest on its last day.
    graph = score_cohort(
        NeSyDrop(LIVE, settings.cohorts), dataset.cohort(courses[0].name), courses[0].length
    ).graph
    cells = len(graph["student"].x) * len(graph["resource"].x)
    figures = {"steps": STEPS, "density": graph["accessed"].num_edges / cells}
    for name, network in (("dense", NeSyDrop), ("stock", StockNetwork)):
        figures[f"{name}_train"] = seconds(partial(train_model, examples, LIVE, settings, network=network))
        with torch.no_grad():
            model = network(LIVE, settings.cohorts).to(graph["student"].x.device).eval()
            figures[f"{name}_score"] = seconds(partial(model, graph))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
