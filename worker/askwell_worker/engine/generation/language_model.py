"""Sentences from a language model on this machine, which continues a numbered list of a prompt's examples."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median_high

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from askwell_worker.engine.arrays import Vector
from askwell_worker.engine.checkpoints import PROBE_TEXTS, load_model, load_tokenizer, refuse_missing
from askwell_worker.engine.devices import with_batches_that_fit
from askwell_worker.engine.generation.continuing import PLAIN_TRANSFORMERS, fastest_way
from askwell_worker.engine.generation.half_precision import halve_weights
from askwell_worker.engine.generation.prompts import Prompt
from askwell_worker.engine.generation.style import as_prose, match_style
from askwell_worker.engine.hub import ModelFiles, UnusableModel
from askwell_worker.engine.trainer import cpu_has_bfloat16

BATCH = 8
TOP_K = 40
MIN_P = 0.08  # of the likeliest token's probability. Below that is where a small model stops making sense
TEMPERATURE = 0.9
LIFT_WEIGHT, LIFT_RANGE = 1.5, (-3.0, 1.0)  # of a word's lift, in logits
OWN_REPEAT, OTHERS_REPEAT = 0.7, 0.25  # logits off a token for each use in this line, and in the batch's others
MAX_EXAMPLE_TOKENS = 64
MAX_LIST_TOKENS, MIN_EXAMPLES = 100, 3  # short examples give short lines, which are clearer and quicker
SPARE_TOKENS = 10  # by which a line may be longer than the usual example
MAX_LABEL_CHARACTERS = 200
MIN_POSITIONS = 256  # for an example or two, and the answer
_LAST_SENTENCE_END = re.compile(r".{20,}[.!?。！？](?=\s|$)")


@dataclass
class _Line:
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0

    @property
    def fluency(self) -> float:
        return self.log_probability / len(self.tokens)


class LanguageModel:
    kept_share = 0.6

    def __init__(self, files: ModelFiles, device: str) -> None:
        self._tokenizer = load_tokenizer(files.folder)
        dtype = "auto" if device != "cpu" else torch.bfloat16 if cpu_has_bfloat16() else torch.float32
        model, missing = load_model(AutoModelForCausalLM, files.folder, dtype=dtype)
        refuse_missing(missing)
        self._model = model.to(device).eval()
        self._device = device
        self._can_halve = dtype == torch.float32 and model.config.model_type in PLAIN_TRANSFORMERS
        self._batches = 0
        self._continuation = fastest_way(self._model, self._tokens(PROBE_TEXTS[-1]))
        self._positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or math.inf
        if self._positions < MIN_POSITIONS:
            raise UnusableModel(f"It reads only {self._positions} tokens, and a prompt needs {MIN_POSITIONS}.")
        pieces = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        self._ends = {token for token, piece in enumerate(pieces) if "\n" in piece} | {*self._tokenizer.all_special_ids}
        self._words = [piece[1:].casefold() if piece.startswith(" ") else "" for piece in pieces]  # by token

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
        return tokens

    def _one_line(self, text: str) -> str:
        """A long text is cut at a sentence's end, or the model would write cut sentences too."""
        line = as_prose(" ".join(text[:2000].split()))
        tokens = self._tokens(line)
        if len(tokens) <= MAX_EXAMPLE_TOKENS:
            return line
        start: str = self._tokenizer.decode(tokens[:MAX_EXAMPLE_TOKENS])
        return whole[0] if (whole := _LAST_SENTENCE_END.match(start)) else start

    def is_ordinary(self, word: str) -> bool:
        """Whether the word is common enough to be one token, and more so in lower case than as a name.

        A BPE vocabulary is in order of frequency.
        """
        lower, capital = self._tokens(f" {word}"), self._tokens(f" {word.capitalize()}")
        return len(lower) == 1 and (len(capital) > 1 or lower <= capital)

    @torch.inference_mode()
    def next_token_scores(self, text: str) -> Vector:
        logits = self._model(torch.tensor([self._tokens(text)], device=self._device)).logits
        return np.asarray(logits[0, -1].float().cpu())

    def _list(self, label: str | None, lines: Sequence[str]) -> tuple[list[int], int]:
        """Gives the prompt's tokens, and the most that a new line may have. A long list loses its longest lines."""
        labelled = f', all labelled "{" ".join(label[:MAX_LABEL_CHARACTERS].split())}"' if label else ""
        listed = "".join(f"{number}. {line}\n" for number, line in enumerate(lines, 1))
        text = f"Here are some short texts{labelled}.\n\n{listed}{len(lines) + 1}."
        tokens: list[int] = self._tokenizer(text, split_special_tokens=True).input_ids
        limit = SPARE_TOKENS + median_high([len(self._tokens(line)) for line in lines] or [2 * SPARE_TOKENS])
        is_long = len(self._tokens(listed)) > MAX_LIST_TOKENS and len(lines) > MIN_EXAMPLES
        if not is_long and len(tokens) + limit <= self._positions:
            return tokens, limit
        longest = max(lines, key=len, default=None)
        return self._list(label if lines else None, [line for line in lines if line != longest])

    def _bias(self, prompt: Prompt) -> Tensor:
        """By token. It leads towards the words that set the label's texts apart, which the model cannot know."""
        return (LIFT_WEIGHT * torch.tensor([prompt.word_lifts.get(word, 0.0) for word in self._words])).clip(
            *LIFT_RANGE
        )

    @torch.inference_mode()
    def _sample(self, start: list[int], bias: Tensor, count: int, limit: int, rng: torch.Generator) -> list[_Line]:
        continuation = self._continuation(self._model, start, count)
        written = [_Line() for _ in range(count)]
        used = torch.zeros(count, len(bias))  # how often each line has each token, its end apart
        writing = torch.arange(count)
        while True:
            top = continuation.logits[:, : len(bias)].float().log_softmax(dim=-1).topk(TOP_K)
            likelihood, choices = top.values.cpu(), top.indices.cpu()  # (lines being written, TOP_K)
            own = used[writing[:, None], choices]
            scores = likelihood + bias[choices] - OWN_REPEAT * own - OTHERS_REPEAT * (used[:, choices].sum(0) - own)
            scores[likelihood < likelihood[:, :1] + math.log(MIN_P)] = -math.inf
            going = []
            tokens = []
            for at, row in enumerate(writing.tolist()):
                drawn = int(torch.multinomial((scores[at] / TEMPERATURE).softmax(dim=-1), 1, generator=rng))
                token = int(choices[at, drawn])
                scores[choices == token] -= OTHERS_REPEAT  # or the lines would all start alike
                written[row].tokens.append(token)
                written[row].log_probability += float(likelihood[at, drawn])
                if token not in self._ends and len(written[row].tokens) < limit:
                    used[row, token] += 1
                    going.append(at)
                    tokens.append(token)
            if len(going) <= count // BATCH:  # a step takes nearly as long for the last line as for all
                return written
            writing = writing[going]
            continuation.advance(torch.tensor(going), torch.tensor(tokens))

    def _sample_all(self, start: list[int], bias: Tensor, limit: int, seed: int, batch_size: int) -> list[_Line]:
        rng = torch.Generator().manual_seed(seed)
        return [line for _ in range(BATCH // batch_size) for line in self._sample(start, bias, batch_size, limit, rng)]

    def write(self, prompt: Prompt, seed: int) -> list[str | None]:
        """Writes BATCH next lines of the list, the likeliest first. None stands for a line that ran on."""
        self._batches += 1
        if self._can_halve and self._batches == 2:  # that takes seconds, which the first sentence should not wait for
            halve_weights(self._model)
        start, limit = self._list(prompt.label, [self._one_line(example) for example in prompt.examples])
        sample = partial(self._sample_all, start, self._bias(prompt), limit, seed)
        written = [line.tokens for line in sorted(with_batches_that_fit(sample, BATCH), key=lambda line: -line.fluency)]
        texts = self._tokenizer.batch_decode(written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return [
            match_style(prompt.examples, text.partition("\n")[0]) if tokens[-1] in self._ends else None
            for tokens, text in zip(written, texts, strict=True)
        ]
