"""Timing of whole processes, start-up included."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from nesydrop.services.local_stack import DEPLOYMENT_VARIABLES

NESYDROP = Path(sys.executable).with_name("nesydrop")
CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    """Peak resident memory of the largest process."""
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def embedded_environment() -> dict[str, str]:
    """For embedded services only, whatever the caller's environment points at."""
    return {k: v for k, v in os.environ.items() if not k.startswith(DEPLOYMENT_VARIABLES)}


def timed(
    *command: object, cwd: Path = CHECKOUT, environment: dict[str, str] | None = None, may_alert: bool = False
) -> Timing:
    environment = embedded_environment() | (environment or {})
    with TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if status and not (may_alert and "Alert: " in output):
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


def last_line(*command: object, **options: Any) -> Any:
    """The JSON with which a Python program's output ends."""
    return json.loads(timed(sys.executable, *command, **options).output.splitlines()[-1])


def row(work: str, measured: object, reference: object = "", verdict: str = "") -> None:
    print(f"| {work} | {measured} | {reference} | {verdict} |", flush=True)
