"""Work on many cohorts at once. Most of it is small array operations, which threads would take turns at."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Thread
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 4
"""Each holds a cohort in memory."""
_job: dict[str, Any] = {}


def in_processes(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> Iterator[Result]:
    """`work` on each item, in order, with a process for each thread that torch would use.

    The processes are forked, so they import nothing and only the results are pickled. Whatever else `work`
    changes in memory may be lost.
    """
    processes = min(torch.get_num_threads(), len(items), MOST_PROCESSES)
    if processes < 2 or not _can_fork():
        yield from map(work, with_progress(items, description))
        return
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _begin, (work, items)) as pool:
        results = pool.map(_work_on, range(len(items)))
        try:
            for _ in with_progress(items, description):
                yield next(results)
        except BrokenProcessPool as error:
            raise NesyDropError(
                f"{description} stopped because a process was killed, probably for want of memory. "
                "With OMP_NUM_THREADS=1 it takes one cohort at a time."
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


def _can_fork() -> bool:
    """Neither macOS's libraries nor CUDA survive a fork, and a daemonic process may have no children."""
    return sys.platform == "linux" and not (
        torch.cuda.is_initialized() or multiprocessing.current_process().daemon
    )


def _begin(work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    _job.update(work=work, items=items)
    gc.freeze()  # A search for cycles would touch, and so copy, every page that is shared with the parent.
    torch.set_num_threads(1)  # OpenMP would wait for the parent's threads, which a fork does not copy.
    threadpool_limits(1)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work_on(position: int) -> Any:
    return _job["work"](_job["items"][position])
