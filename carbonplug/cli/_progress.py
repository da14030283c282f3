"""A progress bar that shows only on a terminal, and only once a run has taken a while."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_DELAY_SECONDS = 1.0


@contextmanager
def progress_bar(label: str, unit: str = "jobs") -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with how much is done, and of how much."""
    show_at = time.monotonic() + _DELAY_SECONDS
    draw: Callable[[int, int], None] | None = None

    def report(done: int, total: int) -> None:
        nonlocal draw
        if draw is None and time.monotonic() >= show_at and sys.stderr.isatty():
            draw = stack.enter_context(_bar(label, unit))
        if draw:
            draw(done, total)

    with ExitStack() as stack:
        yield report


@contextmanager
def _bar(label: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label)
        yield lambda done, total: bar.update(task, completed=done, total=total)
