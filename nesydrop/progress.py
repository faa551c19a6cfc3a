"""Progress bars, shown on a terminal only, and by the main process."""

import multiprocessing
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    console = Console(stderr=True)
    is_shown = console.is_terminal and not multiprocessing.parent_process()
    return track(items, description, console=console, transient=True, disable=not is_shown)
