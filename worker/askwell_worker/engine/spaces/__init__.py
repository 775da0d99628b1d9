from collections.abc import Sequence
from typing import Any, Protocol

from askwell_worker.engine.arrays import Vectors


class Encoder(Protocol):
    def encode(self, contents: Sequence[Any], /) -> Vectors:
        """Texts, rows or pictures: whichever its kind of project has."""
