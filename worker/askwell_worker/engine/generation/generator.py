"""A trained generator: texts to codes, and points to texts."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from askwell.parameters import Recipe
from askwell_worker.engine.arrays import Arrays, Vectors
from askwell_worker.engine.devices import with_batches_that_fit
from askwell_worker.engine.generation.autoencoder import AutoEncoder
from askwell_worker.engine.generation.tokeniser import END, PAD, Tokeniser
from askwell_worker.engine.trainer import tensors_under, weights_of

_BATCH = 256
CLASS_GUIDANCE = 2.0  # without it, the random code outweighs the class in a briefly trained decoder


def padded(texts: Sequence[Sequence[int]], device: str | torch.device) -> Tensor:
    longest = max(map(len, texts))
    return torch.tensor([[*tokens, *[PAD] * (longest - len(tokens))] for tokens in texts], device=device)


@dataclass(frozen=True)
class Generator:
    """A point is a code followed by its condition, which has no width for an AE or a VAE."""

    kind: str
    tokeniser: Tokeniser
    model: AutoEncoder
    conditions: Vectors  # (n, C): those to draw from
    prior: Vectors  # (1 + Z, Z): the mean of the codes to draw, and a square root of their covariance

    @property
    def _device(self) -> torch.device:
        return self.model.embed.weight.device

    def draw(
        self, count: int, rng: np.random.Generator, conditions: Vectors | None = None, guidance: float = CLASS_GUIDANCE
    ) -> Vectors:
        """Each condition is moved `guidance` times as far from the uniform one."""
        codes = self.prior[0] + rng.standard_normal((count, self.prior.shape[1]), np.float32) @ self.prior[1:]
        conditions = rng.choice(self.conditions, count) if conditions is None else conditions
        uniform = 1 / max(1, conditions.shape[1])
        return np.hstack([codes, uniform + guidance * (conditions - uniform)], dtype=np.float32)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], conditions: Vectors | None = None) -> Vectors:
        """Gives the posterior means, by default under the mean condition."""
        if conditions is None:
            conditions = np.tile(self.conditions.mean(axis=0), (len(texts), 1))
        tokens = self.tokeniser.encode(texts, self.model.recipe.max_tokens)
        order = np.argsort([*map(len, tokens)])
        self.model.eval()

        def encode_all(batch_size: int) -> Vectors:
            codes = np.empty((len(texts), self.prior.shape[1]), np.float32)
            for start in range(0, len(texts), batch_size):
                batch = order[start : start + batch_size]
                condition = torch.tensor(conditions[batch], device=self._device)
                means, _ = self.model.encode(padded([tokens[at] for at in batch], self._device), condition)
                codes[batch] = means.cpu().numpy()
            return codes

        return np.hstack([with_batches_that_fit(encode_all, _BATCH), conditions])

    def decode(self, points: Vectors) -> list[str | None]:
        """Gives None for a text that does not end."""
        self.model.eval()

        def write_all(batch_size: int) -> list[list[int]]:
            batches = torch.split(torch.tensor(points, dtype=torch.float32, device=self._device), batch_size)
            return [tokens for batch in batches for tokens in self.model.write(batch).tolist()]

        written = with_batches_that_fit(write_all, _BATCH)
        return [self.tokeniser.decode(tokens) if END in tokens else None for tokens in written]

    def to_arrays(self) -> Arrays:
        about = {"kind": self.kind, "recipe": asdict(self.model.recipe), "tokeniser": self.tokeniser.to_json()}
        described = np.frombuffer(json.dumps(about).encode(), np.uint8)
        return weights_of(self.model) | {"about": described, "conditions": self.conditions, "prior": self.prior}

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: str) -> "Generator":
        about = json.loads(arrays["about"].tobytes())
        tokeniser = Tokeniser.from_json(about["tokeniser"])
        conditions = arrays["conditions"]
        with torch.device("meta"):  # no random weights, which would draw on a training's random numbers
            model = AutoEncoder(Recipe(**about["recipe"]), vocabulary=tokeniser.size, classes=conditions.shape[1])
        model.load_state_dict(tensors_under("model.", arrays), assign=True)
        return cls(about["kind"], tokeniser, model.to(device), conditions, arrays["prior"])
