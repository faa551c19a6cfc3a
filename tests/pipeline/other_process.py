"""Nights run in processes of their own, forked from a server that has done the slow imports once."""

import multiprocessing
import os
import pkgutil
import re
import signal

from nesydrop.pipeline.workspace import Workspace

CONTEXT = multiprocessing.get_context("forkserver")
STEPS = ("ingestion", "challenger", "gate_checks", "cohort_night", "whole_night")
LIBRARIES = ("great_expectations", "dvc.repo", "mlflow.store.tracking.sqlalchemy_store", "torch._dynamo")
CONTEXT.set_forkserver_preload([*(f"nesydrop.pipeline.{step}" for step in STEPS), *LIBRARIES])


def start(step, workspace, *arguments, killed_at=None, call=1, given=""):
    """Run a step, named as `module:function`. It gets a kill -9 on reaching the `call`th of `killed_at`.

    Only calls that are `given` a matching key or path count.
    """
    process = CONTEXT.Process(
        target=_run, args=(dict(os.environ), step, workspace.root, arguments, killed_at, call, given)
    )
    process.start()
    return process


def exit_code(process):
    process.join(600)
    process.kill()
    return process.exitcode


def _run(environment, step, root, arguments, killed_at, call, given):
    os.environ.clear()
    os.environ.update(environment)
    if killed_at:
        owner_name, _, name = killed_at.rpartition(".")
        owner, calls = pkgutil.resolve_name(owner_name), iter(range(1, 10**6))
        original = getattr(owner, name)

        def or_die(*args, **kwargs):
            paths = " ".join(str(arg) for arg in args if isinstance(arg, str | os.PathLike))
            if re.search(given, paths) and next(calls) == call:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*args, **kwargs)

        setattr(owner, name, or_die)
    pkgutil.resolve_name(f"nesydrop.pipeline.{step}")(Workspace.open(root), *arguments)
