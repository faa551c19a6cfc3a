"""Time each feature beside its reference, and print the rows of docs/performance.md."""

import argparse
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.night import University
from benchmarks.timing import CHECKOUT, NESYDROP, Timing, last_line, row, timed

OULAD_NIGHT = "2014-11-26"
SIMULATED_NIGHT = "2025-11-26"
PARSE_DAG = """
import runpy, sys, time
import airflow.sdk  # The DAG processor has Airflow loaded before it parses a file.
sys.path.insert(0, "dags")
began = time.perf_counter()
runpy.run_path(sys.argv[1])
print(time.perf_counter() - began)
"""
EXPLAIN = """
import json, sys
from benchmarks.explanations import lime_and_plan_seconds
from nesydrop.analysis import Analysis
from nesydrop.model.scoring import score_cohort
night = Analysis(sys.argv[1], as_of=sys.argv[2], workspace=sys.argv[3])
print(json.dumps(lime_and_plan_seconds(score_cohort(night.model, night.dataset.cohort("DDD_2014J"), 56))))
"""


def startup(_: Path, scratch: Path) -> None:
    row("`nesydrop --help`", f"{min(timed(NESYDROP, '--help').seconds for _ in range(5)):.2f} s")
    home = {"AIRFLOW_HOME": str(scratch)}
    files = (CHECKOUT / "dags").glob("*.py")
    row(
        "Parsing the slowest DAG file",
        f"{max(last_line('-c', PARSE_DAG, f, environment=home) for f in files):.2f} s",
    )


def step(oulad: Path, _: Path, stock_layer: str = "stock") -> None:
    dense, stock = (
        last_line("-m", "benchmarks.training_step", oulad, layer) for layer in ("dense", stock_layer)
    )
    figures = "{seconds:.2f} s, {gigabytes:.2f} GB".format_map
    speed, memory = stock["seconds"] / dense["seconds"], dense["gigabytes"] / stock["gigabytes"]
    ratios = f"{speed:.1f}x, {memory:.0%} of the memory"
    row(
        f"Training step on {dense['graphs']} graphs",
        figures(dense),
        f"{stock_layer}: {figures(stock)}",
        ratios,
    )


def compiled(oulad: Path, scratch: Path) -> None:
    step(oulad, scratch, "compiled")


def demo(_: Path, scratch: Path) -> None:
    row("`make demo`", timed(sys.executable, "scripts/demo.py", "--folder", scratch / "demo"))
    every_interface("Demo university", simulated(scratch))


def real(oulad: Path, scratch: Path) -> None:
    university = University(scratch / "workspace", oulad, OULAD_NIGHT)
    every_interface("OULAD", university)
    backtest = university.command("backtest", "--test", "2014J", "--no-report", "--out", "out/backtest.csv")
    row("OULAD: `backtest --no-report`", backtest)
    seconds = last_line("-c", EXPLAIN, oulad, OULAD_NIGHT, university.workspace)
    ours, stock = f"{seconds['ours'] * 1000:.1f} ms", f"stock: {seconds['stock']:.1f} s"
    row("LIME and a plan for a student", ours, stock, f"{seconds['times_faster']:,.0f}x")


def campus(oulad: Path, scratch: Path) -> None:
    """Tutors' pages, and many small cohorts, each beside a night of OULAD."""
    university = University(scratch / "oulad", oulad, OULAD_NIGHT)
    university.steps()
    row("OULAD: a whole night", reference := university.usual_night())

    def beside_oulad(work: str, measured: object, seconds: float) -> None:
        row(work, measured, f"OULAD: {reference.seconds:.2f} s", f"{seconds / reference.seconds:.2f}x")

    night = university.usual_night(students_a_tutor=20)
    sizes = [
        page.stat().st_size for page in university.workspace.glob(".nesydrop/store/tutors/*/report.html")
    ]
    beside_oulad(f"With {len(sizes)} tutors' pages of up to {max(sizes) / 1e3:.0f} kB", night, night.seconds)
    for cohorts, students in (200, 40), (2000, 50):
        shape = ("--modules", cohorts, "--students", students, "--presentations", 2)
        steps(
            name := f"{cohorts:,} cohorts of {students}",
            university := simulated(scratch / str(cohorts), *shape),
        )
        beside_oulad(f"{name}: a whole night", night := university.night_by_command(), night.seconds)
        seconds = university.night_by_scheduler()
        beside_oulad(f"{name}: the same under a scheduler", f"{seconds:.2f} s", seconds)


def tenfold(_: Path, scratch: Path) -> None:
    """220 simulated cohorts of OULAD's mean size, with about 100 million click rows."""
    shape = ("--modules", 44, "--presentations", 5, "--students", 1480, "--resources", 290, "--activity", 1.1)
    steps(name := "Ten times OULAD", university := simulated(scratch, *shape))
    row(f"{name}: a whole night", night := university.night_by_command())
    scheduled_night(name, university, night)


def mooc(_: Path, scratch: Path) -> None:
    shape = ("--modules", 1, "--presentations", 2, "--resources", 2000, "--activity", 0.2)
    for students in (10_000, 100_000):
        university = simulated(scratch / str(students), "--students", students, *shape)
        steps(name := f"Cohorts of {students:,}", university)
        layers = last_line("-m", "benchmarks.large_cohort", university.workspace, university.as_of)
        for part, work in (
            ("train", "{steps} training steps"),
            ("score", "a forward pass at {density:.1%} dense"),
        ):
            dense, stock = layers[f"dense_{part}"], layers[f"stock_{part}"]
            row(
                f"{name}: {work.format_map(layers)}",
                f"{dense:.2f} s",
                f"stock: {stock:.2f} s",
                f"{stock / dense:.1f}x",
            )


def simulated(scratch: Path, *shape: object) -> University:
    timed(
        NESYDROP,
        "simulate",
        scratch / "drop",
        "--as-of",
        SIMULATED_NIGHT,
        "--latest-start",
        "2025-10",
        *shape,
    )
    return University(scratch / "workspace", scratch / "drop", SIMULATED_NIGHT)


def steps(name: str, university: University) -> None:
    timings = university.steps()
    for command, timing in timings.items():
        row(f"{name}: `{command}`", timing)
    built, drawn = university.snapshots()
    each = timings["train"].seconds / built
    row(
        f"{name}: training's snapshots",
        f"{built:,} built, {drawn:,} drawn",
        "",
        f"{each:.2f} s for each built",
    )


def scheduled_night(name: str, university: University, by_command: Timing) -> None:
    seconds = university.night_by_scheduler()
    row(
        f"{name}: the same under a scheduler",
        f"{seconds:.2f} s",
        "",
        f"{seconds - by_command.seconds:+.0f} s",
    )


def every_interface(name: str, university: University) -> None:
    steps(name, university)
    clicks = university.drop / "studentVle.csv"
    read = "import sys, time, pandas; t = time.time(); pandas.read_csv(sys.argv[1]); print(time.time() - t)"
    reading = statistics.median(last_line("-c", read, clicks) for _ in range(3))
    night = university.usual_night()
    row(f"{name}: a whole night", night, f"`read_csv`: {reading:.2f} s", f"{night.seconds / reading:.1f}x")
    dags = university.night_by_dags()
    row(f"{name}: the same through the DAGs", dags, "", f"{dags.seconds - night.seconds:+.0f} s")
    scheduled_night(name, university, night)
    as_of, student = ("--as-of", university.as_of), university.riskiest()
    for command in (("validate", university.drop), ("explain", *student), ("reproduce", *student)):
        row(f"{name}: `{command[0]}`", university.command(*command, *as_of))
    row(f"{name}: `monitor`", timed(NESYDROP, "monitor", *as_of, cwd=university.workspace, may_alert=True))
    row(f"{name}: `status`", university.command("status"))
    row(f"{name}: load, score all and explain one in Python", university.analysis())


def main() -> None:
    parts = {part.__name__: part for part in (startup, step, compiled, demo, real, campus, tenfold, mooc)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "oulad", type=Path, help="the real OULAD as CSV files, as `nesydrop download` writes it"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    row("Work", "Measured", "Reference", "Ratio")
    for name in arguments.only:
        with TemporaryDirectory() as scratch:
            parts[name](arguments.oulad.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
