"""The server's replies, as plain dicts. Each also has the other fields that the HTTP API gives."""

from typing import Any, TypedDict


class Import(TypedDict):
    id: int
    added: int
    duplicates: int
    problem_count: int  # of rows that were left out
    problems: list[dict[str, Any]]  # the first 1,000, each with its `row` and `reason`
    unknown_labels: list[str]
    warnings: list[str]


class Goal(TypedDict):
    kind: str
    reached: bool
    estimate: float | None
    bound: float | None  # what can be claimed so far
    answers_needed: int | None
    within_budget: bool | None
    sentence: str


class Prediction(TypedDict):
    label: str | None  # None where an item can have several labels
    labels: list[str]
    probabilities: dict[str, float]
    model_version: int
