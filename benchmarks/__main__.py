"""Time each feature beside its reference, and print the rows of docs/performance.md."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.export import export
from benchmarks.night import University
from benchmarks.timing import CHECKOUT, NESYDROP, Timing, last_line, row, timed

OULAD_NIGHT = "2014-11-26"
SIMULATED_NIGHT = "2025-11-26"
FIRST_RELEASE = "820802c"
TENFOLD = ("--modules", 44, "--presentations", 5, "--students", 1480, "--resources", 290, "--activity", 1.1)
"""220 simulated cohorts of OULAD's mean size, with about 100 million click rows."""
PARSE_DAG = """
import runpy, sys, time
import airflow.sdk  # The DAG processor has Airflow loaded before it parses a file.
sys.path.insert(0, "dags")
began = time.perf_counter()
runpy.run_path(sys.argv[1])
print(time.perf_counter() - began)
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
    every_interface("OULAD", University(scratch / "oulad", oulad, OULAD_NIGHT))


def campus(oulad: Path, scratch: Path) -> None:
    """Training beside the first release's, then tutors' pages and many small cohorts beside OULAD's night."""
    university = University(scratch / "oulad", oulad, OULAD_NIGHT)
    timings = university.steps()
    ours, first = timings["train"], first_release_training(oulad, scratch)
    row("OULAD: `train`", ours, f"0.1.0: {first}", f"{ours.seconds / first.seconds:.2f}x")
    reference = university.usual_night().seconds

    def beside_oulad(work: str, night: Timing) -> None:
        row(work, night, f"OULAD: {reference:.2f} s", f"{night.seconds / reference:.2f}x")

    night = university.night_by_command(students_a_tutor=20)
    pages = university.workspace.glob(".nesydrop/store/tutors/*/report.html")
    sizes = [page.stat().st_size for page in pages]
    beside_oulad(f"With {len(sizes)} tutors' pages of up to {max(sizes) / 1e3:.0f} kB", night)

    steps("200 cohorts of 40", university := small_cohorts(scratch, 200, 40))
    beside_oulad("200 cohorts of 40: a whole night", university.night_by_command())
    for command, timing in (university := small_cohorts(scratch, 2000, 50)).champion().items():
        row(f"2,000 cohorts of 50: `{command}`", timing)
    beside_oulad("2,000 cohorts of 50: a first night under a scheduler", university.night_by_scheduler())


def first_release_training(oulad: Path, scratch: Path) -> Timing:
    (source := scratch / FIRST_RELEASE).mkdir()
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    timed(
        NESYDROP.with_name("uv"), "pip", "install", "--no-deps", "--target", source, "fairlearn"
    )  # It used this.
    timed(sys.executable, "-m", "compileall", source / "nesydrop", source / "fairlearn")
    options = {"cwd": source, "environment": {"PYTHONPATH": str(source)}}
    timed(NESYDROP, "ingest", oulad, "--as-of", OULAD_NIGHT, **options)
    return timed(NESYDROP, "train", "--as-of", OULAD_NIGHT, **options)


def small_cohorts(scratch: Path, cohorts: int, students: int) -> University:
    """With as many finished cohorts as running ones."""
    return simulated(
        scratch / str(cohorts), "--modules", cohorts, "--students", students, "--presentations", 2
    )


def tenfold(_: Path, scratch: Path) -> None:
    steps(name := "Ten times OULAD", university := simulated(scratch, *TENFOLD))
    row(f"{name}: a whole night", night := university.night_by_command())
    scheduled_night(name, university, night)


def increment(_: Path, scratch: Path) -> None:
    whole, further = simulated(scratch, *TENFOLD, "--format", "parquet").ingest_day_files()
    name = "Ten times OULAD: `ingest` of one more day's file"
    row(name, further, f"all files: {whole}", f"{further.seconds / whole.seconds:.2f}x")


def source(_: Path, scratch: Path) -> None:
    export(scratch)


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
    for command, timing in university.steps().items():
        row(f"{name}: `{command}`", timing)


def scheduled_night(name: str, university: University, by_command: Timing) -> None:
    night = university.night_by_scheduler()
    row(f"{name}: the same under a scheduler", night, "", f"{night.seconds - by_command.seconds:+.0f} s")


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
    every = (startup, step, compiled, demo, real, campus, increment, source, tenfold, mooc)
    parts = {part.__name__: part for part in every}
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
