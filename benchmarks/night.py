"""One university's night through each interface: the command line, the DAGs and Python."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import CHECKOUT, NESYDROP, Timing, timed
from nesydrop.services.local_servers import airflow_environment

ANALYSIS = """
import sys
from nesydrop.analysis import Analysis
night = Analysis(sys.argv[1], as_of=sys.argv[2], workspace=".")
scores = [night.score(cohort) for cohort in night.cohorts][0]
night.explain(night.cohorts[0], scores.id_student[scores.risk.idxmax()])
"""


@dataclass(frozen=True)
class University:
    workspace: Path
    drop: Path
    as_of: str

    def steps(self) -> dict[str, Timing]:
        """From an empty workspace, which is left with a champion."""
        timed(NESYDROP, "init", self.workspace)
        return {
            "ingest": self.command("ingest", self.drop, "--as-of", self.as_of),
            "train": self.command("train", "--as-of", self.as_of),
            "promote": self.command("promote"),
            "score": self.command("score", "--as-of", self.as_of),
        }

    def command(self, *arguments: object) -> Timing:
        return timed(NESYDROP, *arguments, cwd=self.workspace)

    def night_by_command(self) -> Timing:
        return self.command("run", self.drop, "--as-of", self.as_of)

    def night_by_dags(self) -> Timing:
        """As `make demo` runs them: Airflow's task runner, with no scheduler. Its database is made first."""
        environment = airflow_environment(self.workspace, self.workspace / "airflow")
        runner = (sys.executable, CHECKOUT / "scripts/run_dags.py", self.workspace / "airflow.log")
        conf = json.dumps({"as_of": self.as_of, "drop": str(self.drop)})
        timed(*runner, conf, cwd=self.workspace, environment=environment)
        return timed(*runner, conf, "ingest", "retrain", "score", cwd=self.workspace, environment=environment)

    def analysis(self) -> Timing:
        return timed(sys.executable, "-c", ANALYSIS, self.drop, self.as_of, cwd=self.workspace)
