"""Cleaning up after a failure only, for what must stay open otherwise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_failure(clean_up: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        clean_up()
        raise
