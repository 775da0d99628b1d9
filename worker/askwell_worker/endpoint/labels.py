"""Holding a reply to the label names, and how sure the model was of them."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from askwell.endpoint.prompts import Prompt
from askwell.projects.label_sets import LabelSet
from askwell.text import fold
from askwell_worker.endpoint.completions import Completion, Token

_FENCED = re.compile(r"```(?:json)?(.*)```", re.S)
_JSON_VALUE = re.compile(r'"labels?"\s*:\s*(?:"((?:[^"\\]|\\.)*)"|(\[.*\]))', re.S)


def response_format(prompt: Prompt) -> dict[str, Any]:
    name = {"type": "string", "enum": [*prompt.label_ids]}
    # Without a most, a small model can repeat one label until its tokens run out.
    several = {"type": "array", "items": name, "maxItems": len(prompt.label_ids)}
    fields = {"labels": several} if prompt.multiple else {"label": name}
    schema = {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "labelling", "strict": True, "schema": schema}}


def _readings(text: str) -> list[Any]:
    """What the whole reply may say: names as JSON, or one or more bare names. Nothing is searched for inside it."""
    text = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
    bare = [[text], [text.removesuffix(".")], text.split(";"), text.split(",")]
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return bare
    if isinstance(value, dict):
        given = [value[key] for key in ("label", "labels") if key in value]
        value = given[0] if len(given) == 1 else None
    return [[value] if isinstance(value, str) else value, *bare]


def labels_in(prompt: Prompt, text: str) -> LabelSet | None:
    """None unless the reply is labels' names and nothing else."""
    ids = {fold(name): label_id for name, label_id in prompt.label_ids.items()}
    for names in _readings(text):
        if isinstance(names, list) and all(isinstance(name, str) and fold(name) in ids for name in names):
            label_ids = frozenset(ids[fold(name)] for name in names)
            return label_ids if prompt.multiple or len(label_ids) == 1 else None
    return None


def _span_of_labels(written: str, text: str) -> tuple[int, int] | None:
    answer_start = written.rfind("</think>") + 1
    if value := _JSON_VALUE.search(written, answer_start):
        return value.span(value.lastindex or 0)
    start = written.rfind(text)
    return (start, start + len(text)) if start >= answer_start else None


def _log_probabilities_within(tokens: Sequence[Token], start: int, end: int) -> list[float]:
    found, position = [], 0
    for token in tokens:
        if position < end and position + len(token.token) > start:
            found.append(token.logprob)
        position += len(token.token)
    return found


def confidence_of(completion: Completion) -> float | None:
    """The probability of the tokens that spell the labels, leaving out the JSON around them and any reasoning."""
    span = _span_of_labels("".join(token.token for token in completion.tokens), completion.text)
    found = _log_probabilities_within(completion.tokens, *span) if span else []
    return math.exp(min(0, sum(found))) if found else None
