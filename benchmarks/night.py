"""One university's night through each interface: the command line, the DAGs and Python."""

import itertools
import json
import re
import sys
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from benchmarks.scheduler import scheduled_night
from benchmarks.timing import CHECKOUT, NESYDROP, Timing, timed
from nesydrop.services.local_stack import airflow_environment
from nesydrop.tables.schema import COHORT

# Programs, because whatever this process imports counts towards the memory of those that it starts.
DAY_FILES = """
import sys
from pathlib import Path
import pyarrow.compute as pc, pyarrow.dataset as ds
whole = Path(sys.argv[1], "studentVle.parquet")
clicks = ds.dataset(whole)
columns = {name: pc.field(name) for name in clicks.schema.names}
columns |= {"term": pc.field("code_presentation"), "day": pc.field("date")}
ds.write_dataset(clicks.scanner(columns), whole.with_suffix(""), format="parquet",
    partitioning=["term", "day"], min_rows_per_group=2**17, max_partitions=10**4, max_open_files=10**4)
whole.unlink()
"""
ANALYSIS = """
import sys
from nesydrop.analysis import Analysis
night = Analysis(sys.argv[1], as_of=sys.argv[2], workspace=".")
scores = [night.score(cohort) for cohort in night.cohorts][0]
night.explain(night.cohorts[0], scores.id_student[scores.risk.idxmax()])
"""
_CLICKS = itertools.count(1)


@dataclass(frozen=True)
class University:
    workspace: Path
    drop: Path
    as_of: str

    def champion(self) -> dict[str, Timing]:
        """From an empty workspace."""
        timed(NESYDROP, "init", self.workspace)
        return {
            "ingest": self.command("ingest", self.drop, "--as-of", self.as_of),
            "train": self.command("train", "--as-of", self.as_of),
            "promote": self.command("promote"),
        }

    def steps(self) -> dict[str, Timing]:
        return self.champion() | {"score": self.command("score", "--as-of", self.as_of, "--out", "out")}

    def command(self, *arguments: object) -> Timing:
        return timed(NESYDROP, *arguments, cwd=self.workspace)

    def ingest_day_files(self) -> tuple[Timing, Timing]:
        """Of a Parquet drop with a file of clicks for each day: all of it, and the newest file alone."""
        timed(sys.executable, "-c", DAY_FILES, self.drop)
        newest = max(self.drop.glob("studentVle/*/*"), key=lambda day: (day.parent.name, int(day.name)))
        ingest = ("ingest", self.drop, "--as-of")
        timed(NESYDROP, "init", self.workspace)
        aside = newest.rename(self.workspace / "newest")
        self.command(*ingest, date.fromisoformat(self.as_of) - timedelta(days=1))
        aside.rename(newest)
        further = self.command(*ingest, self.as_of)
        timed(NESYDROP, "init", afresh := self.workspace.with_name("afresh"))
        whole = timed(NESYDROP, *ingest, self.as_of, cwd=afresh)
        if len({re.findall(r"Stored data version (\w+)", run.output)[0] for run in (whole, further)}) > 1:
            sys.exit("The two ingests stored different data versions.")
        return whole, further

    def riskiest(self) -> tuple[str, str]:
        """A cohort and a student of it."""
        row = pd.read_csv(self.workspace / "out/interventions.csv", dtype=str).iloc[0]
        return f"{row.code_module}_{row.code_presentation}", row.id_student

    def new_drop(self) -> Path:
        """The drop with one more click in each running cohort, so that a night has a new version to store."""
        drop = Path(mkdtemp(dir=self.workspace.parent))
        for table in self.drop.glob("*.csv"):
            (drop / table.name).symlink_to(table)
        enrolled = pd.read_csv(drop / "studentRegistration.csv", dtype=str)
        is_running = enrolled.code_presentation == enrolled.code_presentation.max()
        students = enrolled[is_running].groupby(COHORT).id_student.first()
        sites = pd.read_csv(drop / "vle.csv", dtype=str).groupby(COHORT).id_site.first()
        clicks = students.to_frame().join(sites).assign(date=0, sum_click=next(_CLICKS))
        clicks.to_csv(drop / "studentVle_2.csv")
        return drop

    def night_by_command(self, students_a_tutor: int | None = None) -> Timing:
        """A night after the model's first, which also scores the earlier days of the trend."""
        drop = self.new_drop()
        if students_a_tutor:
            rows = pd.read_csv(self.workspace / "out/scores.csv", dtype=str)[[*COHORT, "id_student"]]
            tutors = rows.id_student.factorize()[0] // students_a_tutor
            names = {"name": "Student " + rows.id_student, "email": rows.id_student + "@example.org"}
            rows.assign(tutor=[f"tutor{n}" for n in tutors], **names).to_csv(drop / "roster.csv", index=False)
        return self.command("run", drop, "--as-of", self.as_of)

    def usual_night(self) -> Timing:
        """The median of three."""
        nights = (self.night_by_command() for _ in range(3))
        return sorted(nights, key=lambda timing: timing.seconds)[1]

    def night_by_scheduler(self) -> Timing:
        return scheduled_night(self.workspace, self.new_drop(), self.as_of)

    def night_by_dags(self) -> Timing:
        """As `make demo` runs them: Airflow's task runner, with no scheduler. Its database is made first."""
        environment = airflow_environment(self.workspace, self.workspace / "airflow")
        runner = (sys.executable, CHECKOUT / "scripts/run_dags.py", self.workspace / "airflow.log")
        conf = json.dumps({"as_of": self.as_of, "drop": str(self.new_drop())})
        timed(*runner, conf, cwd=self.workspace, environment=environment)
        return timed(*runner, conf, "ingest", "retrain", "score", cwd=self.workspace, environment=environment)

    def analysis(self) -> Timing:
        return timed(sys.executable, "-c", ANALYSIS, self.drop, self.as_of, cwd=self.workspace)
