"""A pretrained sentence encoder, frozen."""

import math
import re
import threading
from collections.abc import Sequence

import numpy as np
from sentence_transformers import SentenceTransformer

from askwell_worker.engine.arrays import Vectors


class SentenceEncoder:
    def __init__(self, name: str, device: str) -> None:
        self._model = SentenceTransformer(name, device=device, trust_remote_code=False)
        # E5's model card asks for this prefix on features, and its files do not record it.
        self._prompt = "query: " if re.search(r"\be5\b", name, re.IGNORECASE) else None
        self._batch_size = 16 if device == "cpu" else 128  # on a CPU, padding costs more than small batches do
        self._turn = threading.Lock()  # a tokenizer cannot be shared between threads

    def too_long(self, texts: Sequence[str]) -> list[bool]:
        """Whether it reads only the start of each."""
        room, whole = self._model.max_seq_length or math.inf, [(self._prompt or "") + text for text in texts]
        with self._turn:  # a token is a byte at the least, so most texts need no counting
            return [
                len(text.encode()) + 4 > room and len(self._model.tokenizer(text, verbose=False)["input_ids"]) > room
                for text in whole
            ]

    def encode(self, texts: Sequence[str]) -> Vectors:
        with self._turn:
            vectors = self._model.encode(
                list(texts),
                prompt=self._prompt,
                batch_size=self._batch_size,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)
