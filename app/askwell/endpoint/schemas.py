"""Runs and trials, as the API and the page take and show them."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from askwell.endpoint import runs
from askwell.endpoint.failures import Failure
from askwell.endpoint.prompts import Prompt
from askwell.endpoint.tables import Call, Run, RunState
from askwell.projects.tables import Project
from askwell.text import Input


class RunIn(Input):
    limit: int = Field(default=runs.DEFAULT_LIMIT, ge=1, le=runs.MAX_LIMIT, description="The most items to send.")


class FailureOut(BaseModel):
    cause: str
    count: int
    message: str
    detail: str = Field(description="What the model or the server said the first time.")


class RunOut(BaseModel):
    id: int
    state: RunState
    source: str | None = Field(description="The name under which its suggestions are kept. Null for a trial.")
    model: str
    instructions: str
    examples: int
    limit: int
    total: int | None = Field(description="How many items it sends. Null until the worker has chosen them.")
    labelled: int
    failed: int
    failures: list[FailureOut] = Field(description="By cause, the commonest first.")
    tokens: int = Field(description="Of the prompts and the replies together, as the server counts them.")
    prompt_tokens: int
    completion_tokens: int
    refused_parameters: list[str] = Field(description="Which the server does not take, so requests leave out.")
    waiting_for: str | None = Field(description="Why it pauses, while it does.")
    error: str | None
    created_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, run: Run) -> Self:
        prompt = Prompt(**run.prompt)
        failures = [FailureOut(cause=cause, message=Failure(cause).message, **of) for cause, of in run.failures.items()]
        worked_out = {
            "source": run.source.name if run.source else None,
            "model": prompt.model,
            "instructions": prompt.instructions,
            "examples": prompt.examples,
            "failures": sorted(failures, key=lambda failure: -failure.count),
            "tokens": run.prompt_tokens + run.completion_tokens,
        }
        stored = {name: getattr(run, name) for name in cls.model_fields if name not in worked_out}
        return cls.model_validate(stored | worked_out)


class ReplyOut(BaseModel):
    item_id: int
    reply: str = Field(description="The start of what the model or the server said.")
    labels: list[str] | None = Field(description="Null if the item failed.")
    confidence: float | None
    cause: str | None = Field(description="Why it failed, as in `failures`.")

    @classmethod
    def of(cls, project: Project, call: Call) -> Self:
        labels = project.names_of(call.label_ids)
        return cls(
            item_id=call.item_id, reply=call.reply or "", labels=labels, confidence=call.confidence, cause=call.failure
        )


class TrialOut(RunOut):
    replies: list[ReplyOut]


def trial_out(db: Session, project: Project, trial: Run) -> TrialOut:
    replies = [ReplyOut.of(project, call) for call in runs.replies_of(db, trial)]
    return TrialOut(**dict(RunOut.of(trial)), replies=replies)
