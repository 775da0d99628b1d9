"""Two ways for a causal language model to continue one prompt in several lines at once, a token at a time."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from askwell_worker.engine.checkpoints import relative_difference
from askwell_worker.engine.hub import UnusableModel

# These see the past only through attention, under the mask and the positions that they are given. It takes a list to
# know that: a window of attention, say, shows only on a longer text than is worth probing with.
PLAIN_TRANSFORMERS = ("gpt2", "llama", "qwen2", "qwen3")


class Batch:
    """Each line is a row of a batch, with its own copy of the prompt's cache."""

    def __init__(self, model: Any, prompt: Sequence[int], lines: int) -> None:
        output = model(torch.tensor([prompt], device=model.device), use_cache=True, logits_to_keep=1)
        self.logits: Tensor = output.logits[:, -1].expand(lines, -1)  # (lines being written, vocabulary)
        self._model = model
        self._cache = output.cache
        self._rows = torch.zeros(lines, dtype=torch.long)  # of the cache, for each line

    def advance(self, going: Tensor, tokens: Tensor) -> None:
        """Keeps the lines at the positions `going`, and adds one of the `tokens` to each."""
        rows = self._rows[going]
        self._rows = torch.arange(len(going))
        self._cache.reorder_cache(rows)
        output = self._model(tokens[:, None].to(self._model.device), cache=self._cache, use_cache=True)
        self.logits = output.logits[:, -1]


class Packed(Batch):
    """All lines are in one sequence, where a token sees the prompt and its own line. The prompt is never copied."""

    def __init__(self, model: Any, prompt: Sequence[int], lines: int) -> None:
        super().__init__(model, prompt, lines)
        self._lines = torch.arange(lines)
        self._owners = torch.full((len(prompt),), -1)  # the line of each cached token
        self._position = len(prompt)

    def advance(self, going: Tensor, tokens: Tensor) -> None:
        device, dtype = self._model.device, self._model.dtype
        self._lines = self._lines[going]
        self._owners = torch.cat([self._owners, self._lines])
        hidden = (self._owners >= 0) & (self._owners != self._lines[:, None])
        self.logits = self._model(
            tokens[None].to(device),
            attention_mask=(hidden * torch.finfo(dtype).min).to(device, dtype)[None, None],
            position_ids=torch.full((1, len(tokens)), self._position, device=device),
            cache=self._cache,
            use_cache=True,
        ).logits[0]
        self._position += 1


def _is_right(way: type[Batch], model: Any, prompt: Sequence[int]) -> bool:
    """Whether two short lines get the scores that the model gives them when it reads each from the start."""
    lines = torch.tensor([prompt[:2], prompt[-2:]])
    try:
        continued = way(model, prompt, len(lines))
        for tokens in lines.T:
            continued.advance(torch.arange(len(lines)), tokens)
    except (AttributeError, TypeError, ValueError):  # the model has no cache, or one of its own kind
        return False
    whole = torch.cat([torch.tensor([prompt] * len(lines)), lines], dim=1).to(model.device)
    expected = model(whole, use_cache=False).logits[:, -1]
    difference = relative_difference(continued.logits.float().cpu().numpy(), expected.float().cpu().numpy())
    return difference <= (0.001 if model.dtype == torch.float32 else 0.1)


@torch.inference_mode()
def fastest_way(model: Any, probe: Sequence[int]) -> type[Batch]:
    family = model.config.model_type
    packable = family in PLAIN_TRANSFORMERS and not getattr(model.config, "sliding_window", None)
    for way in [Packed, Batch] if packable else [Batch]:
        if _is_right(way, model, probe):
            return way
    raise UnusableModel(f"Askwell cannot make a model of the type {family} continue a text.")
