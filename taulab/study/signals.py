"""Lets a run put itself in order before Ctrl-C, or a batch system's SIGTERM, takes effect."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals(on_signal: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `on_signal` and is raised again when the block ends. A second acts at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {number: handler for number, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    caught: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def defer(number: int, frame: object) -> None:
        caught.append(number)
        restore()
        on_signal()

    for number in handlers:
        signal.signal(number, defer)
    try:
        yield
    finally:
        restore()
        if caught:
            signal.raise_signal(caught[0])
