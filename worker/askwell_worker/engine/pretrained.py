"""Loading pretrained models. torch is imported only here and only when needed, since that takes seconds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from askwell.errors import Unavailable
from askwell.kinds import OWN_ENCODERS, Kind
from askwell_worker.engine.spaces import Encoder

if TYPE_CHECKING:
    from askwell_worker.engine.decoders.language_model import LanguageModel

_FIRST_IMPORT = threading.Lock()


@contextmanager
def explained(role: str, name: str, advice: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        yield
    except Exception as error:  # the hub, the tokenizers and torch each raise their own kinds
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
        detail = f"The {role} {name!r} could not be downloaded or loaded. {advice} The cause: {cause}"
        raise Unavailable(f"{role}_unavailable", detail) from error


class Pretrained:
    """Keeps the last models that were used."""

    def __init__(self, device: str | None) -> None:
        self.device = device  # chosen with the first model, unless it is given
        self._loading = threading.Lock()
        self._encoders = lru_cache(maxsize=3)(self._load_encoder)
        self._generators = lru_cache(maxsize=2)(self._load_generator)

    def chosen_device(self) -> str:
        with _FIRST_IMPORT:  # two threads that import torch at once can see it half made
            import torch

        if self.device is None:
            self.device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        return self.device

    def _load_encoder(self, name: str, kind: Kind) -> Encoder:
        if kind == Kind.IMAGE:
            from askwell_worker.engine.spaces.vision import VisionEncoder

            return VisionEncoder(name, self.chosen_device())
        from askwell_worker.engine.spaces.sentence import SentenceEncoder

        return SentenceEncoder(name, self.chosen_device())

    def _load_generator(self, name: str) -> "LanguageModel":
        from askwell_worker.engine.decoders.language_model import LanguageModel

        return LanguageModel(name, self.chosen_device())

    def encoder(self, name: str, kind: Kind = Kind.TEXT) -> Encoder:
        advice = f"Check the name and the server's connection, or use {OWN_ENCODERS[kind]}, which needs no download."
        with self._loading, explained("encoder", name, advice):
            return self._encoders(name, kind)

    def generator(self, name: str) -> "LanguageModel":
        advice = (
            "Check the name and the server's connection, name a folder that holds the model, or ask about real items."
        )
        with self._loading, explained("generator", name, advice):
            return self._generators(name)
