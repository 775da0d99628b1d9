"""Group commit: whatever arrives while one batch is served goes into the next, so a crowd costs less a head."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Batch(Generic[T]):
    members: list[T] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)


class Batches(Generic[T]):
    """One at a time for each key. The thread that opens a batch serves it."""

    def __init__(self, serve: Callable[[int, list[T]], None]) -> None:
        self._serve, self._lock = serve, threading.Lock()
        self._open: dict[int, _Batch[T]] = {}
        self._running: dict[int, _Batch[T]] = {}

    def join(self, key: int, member: T) -> None:
        """Returns once the member's batch has been served, or has failed."""
        with self._lock:
            batch, before = self._open.setdefault(key, _Batch()), self._running.get(key)
            batch.members.append(member)
        if batch.members[0] is not member:
            batch.done.wait()
            return
        if before:
            before.done.wait()
        with self._lock:
            self._running[key] = self._open.pop(key)
        try:
            self._serve(key, batch.members)
        finally:
            with self._lock:
                del self._running[key]
            batch.done.set()
