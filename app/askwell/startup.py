"""Keeping the garbage collector away from what the libraries load, which is never garbage."""

import gc

_USUAL = gc.get_threshold()


def begin() -> None:
    """At its usual pace, the collector takes a fifth of a command's start."""
    gc.set_threshold(100_000)


def finish() -> None:
    """For a process that goes on running. Without the freeze, each full collection would go through it all again."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
