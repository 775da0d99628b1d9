"""A pretrained sentence encoder, frozen."""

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
