"""One paper-size training step on each graph of a drop: the dense path against stock `HGTConv`.

python -m benchmarks.training_step DROP {dense,stock,compiled}
"""

import argparse
import json
import statistics
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.stock import StockNetwork
from nesydrop.cohorts.examples import gather_examples
from nesydrop.model.device import best_device
from nesydrop.model.loss import Batch, atom_loss, dropout_loss
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import PAPER
from nesydrop.settings import CohortSettings
from nesydrop.tables.read.drop import read_drop


def steps(model: NeSyDrop, optimiser: torch.optim.Optimizer, batches: list[Batch]) -> float:
    began = time.perf_counter()
    for batch in batches:
        prediction = model(batch.graph)
        loss = dropout_loss(prediction, batch) + atom_loss(prediction, batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()  # Waits for a GPU.
    return time.perf_counter() - began


def peak_gigabytes(model: NeSyDrop, optimiser: torch.optim.Optimizer, batch: Batch) -> float:
    """The most that a step holds in tensors at once, beyond the graph and the weights."""
    if model.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        steps(model, optimiser, [batch])
        return (torch.cuda.max_memory_allocated() - held) / 1e9
    optimiser.zero_grad()
    with torch.profiler.profile(profile_memory=True) as profile:
        steps(model, optimiser, [batch])
    with TemporaryDirectory() as scratch:
        profile.export_chrome_trace(f"{scratch}/trace.json")
        events = json.loads(Path(scratch, "trace.json").read_text())["traceEvents"]
    return max(event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]") / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drop", type=Path)
    parser.add_argument("layer", choices=["dense", "stock", "compiled"])
    arguments = parser.parse_args()
    settings = CohortSettings()
    with TemporaryDirectory() as scratch:
        dataset = read_drop(arguments.drop, Path(scratch))
        examples = gather_examples(
            dataset,
            dataset.courses,
            date.today(),
            recipe=PAPER.recipe,
            relations=PAPER.relations,
            settings=settings,
        )
    batches = [Batch.of(example, 0, best_device()) for example in examples]
    model = (NeSyDrop if arguments.layer == "dense" else StockNetwork)(PAPER, settings)
    model.encoder.scaling.fit(batches[0].graph["student"].x.cpu())
    if arguments.layer == "compiled":
        for layer in model.encoder.layers:
            layer.compile(dynamic=True)
    optimiser = torch.optim.Adam(model.to(best_device()).parameters(), fused=True)
    # Compiling is not timed, so the compiled layer meets every graph first.
    steps(model, optimiser, batches if arguments.layer == "compiled" else batches[:1])
    seconds = statistics.median(
        steps(model, optimiser, batches) for _ in range(5 if arguments.layer == "dense" else 1)
    )
    largest = max(batches, key=lambda batch: batch.graph.num_edges)
    print(
        json.dumps(
            {
                "seconds": seconds,
                "gigabytes": peak_gigabytes(model, optimiser, largest),
                "graphs": len(batches),
            }
        )
    )


if __name__ == "__main__":
    main()
