from collections.abc import Sequence
from typing import Protocol

from askwell_worker.engine.arrays import Vectors


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors: ...
