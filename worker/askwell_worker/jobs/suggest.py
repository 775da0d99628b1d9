"""A slice of a run of the endpoint: a few calls, some at once, each stored as it arrives."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING, Any

from sqlalchemy.orm import Session

from askwell.endpoint import calls, runs
from askwell.endpoint.calls import Outcome
from askwell.endpoint.failures import Failure, Handling
from askwell.endpoint.prompts import Example, Prompt, messages_for
from askwell.endpoint.tables import Call, Run, RunState
from askwell.errors import Conflict
from askwell.formats.columns import as_text
from askwell.items.contents import contents_of
from askwell.jobs.kinds import SuggestParams
from askwell.jobs.tables import Job
from askwell.kinds import Content
from askwell.projects.tables import Project
from askwell_worker.context import WorkerContext
from askwell_worker.endpoint import labels
from askwell_worker.endpoint.choosing import ExampleBank, items_for, read_example_labels
from askwell_worker.endpoint.completions import EndpointError
from askwell_worker.runner.lanes import calls_a_slice
from askwell_worker.snapshot import read_snapshot

if TYPE_CHECKING:
    from askwell_worker.endpoint.client import Endpoint

SLICE_SECONDS = 10  # after which no further call starts, so that other projects get a turn
EXAMPLE_LENGTH = 1000  # characters

Messages = list[dict[str, str]]


def _as_text(content: Content) -> str:
    if isinstance(content, dict):
        return "\n".join(f"{column}: {as_text(value)}" for column, value in content.items())
    assert isinstance(content, str), "images are refused when a run starts"
    return content


def _sendable_run(db: Session, job: Job) -> Run | None:
    run = db.get(Run, SuggestParams(**job.params).run_id)
    return run if run and run.state == RunState.RUNNING and runs.may_send(db.get_one(Project, job.project_id)) else None


def _next_requests(context: WorkerContext, run: Run, prompt: Prompt) -> list[tuple[Call, Messages]]:
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, run.project_id)
        bank = ExampleBank(read_example_labels(db, snapshot, prompt), snapshot.embeddings)
        due = calls.waiting(db, run.id, calls_a_slice(context.settings))
        example_ids = {call.item_id: bank.for_item(call.item_id, prompt.examples) for call in due}
        ids = [*set(example_ids).union(*example_ids.values())]
        texts = dict(zip(ids, map(_as_text, contents_of(db, snapshot.project, ids)), strict=True))

    def example(item_id: int) -> Example:
        names = [name for name, label_id in prompt.label_ids.items() if label_id in bank.labels[item_id]]
        return Example(texts[item_id][:EXAMPLE_LENGTH], names)

    return [
        (call, messages_for(prompt, [*map(example, example_ids[call.item_id])], texts[call.item_id])) for call in due
    ]


def _ask(endpoint: "Endpoint", prompt: Prompt, messages: Messages) -> Outcome:
    try:
        completion = endpoint.complete(
            messages, response_format=labels.response_format(prompt), logprobs=True, temperature=0
        )
    except EndpointError as error:
        return Outcome(error.detail, failure=error.failure, retry_after=error.retry_after, **dict(error.usage))
    reply, usage = endpoint.quote(completion.text), dict(completion.usage)
    if (label_ids := labels.labels_in(prompt, completion.text)) is None:
        return Outcome(reply, failure=Failure.NOT_A_LABEL, **usage)
    return Outcome(reply, label_ids, labels.confidence_of(completion), **usage)


def _server_is_in_trouble(outcomes: list[Outcome]) -> bool:
    handlings = [outcome.failure and outcome.failure.handling for outcome in outcomes]
    return (
        Handling.WAIT in handlings or Handling.STOP in handlings or 2 * handlings.count(Handling.RETRY) > len(outcomes)
    )


def _make_calls(context: WorkerContext, job: Job, run: Run) -> tuple[list[Outcome], frozenset[str]]:
    """Gives what came of them, and the parameters that the server refuses."""
    from askwell_worker.endpoint.client import Endpoint  # slow to import, and most installations never need it

    prompt = Prompt(**run.prompt)
    requests = _next_requests(context, run, prompt)
    outcomes = list[Outcome]()
    deadline = time.monotonic() + SLICE_SECONDS

    def make(call: Call, messages: Messages) -> None:
        if time.monotonic() > deadline or _server_is_in_trouble([*outcomes]):
            return
        with context.database.session() as db:
            if not _sendable_run(db, job):
                return
        outcomes.append(outcome := _ask(endpoint, prompt, messages))
        with context.database.session() as db:
            calls.record(db, call, outcome)

    with (
        closing(Endpoint(context.settings, prompt.model, run.refused_parameters)) as endpoint,
        ThreadPoolExecutor(context.settings.llm_concurrency) as threads,
    ):
        list(threads.map(lambda request: make(*request), requests))  # which stops the rest if one raises
    return outcomes, endpoint.refused


def _choose_items(context: WorkerContext, run: Run) -> None:
    with context.database.snapshot() as db:
        item_ids = items_for(db, read_snapshot(context, db, run.project_id), run)
    with context.database.session() as db:
        calls.plan(db, run.id, item_ids)


def suggest(context: WorkerContext, job: Job) -> dict[str, Any]:
    with context.database.session() as db:
        run = _sendable_run(db, job)
    if run and run.host != context.settings.llm_host:
        raise Conflict(
            "other_endpoint",
            f"This run was started for {run.host}, but the worker's ASKWELL_LLM_URL names"
            f" {context.settings.llm_host or 'no endpoint'}. Nothing was sent there.",
        )
    if run and run.total is None:
        _choose_items(context, run)
    outcomes, refused = _make_calls(context, job, run) if run else ([], frozenset())
    with context.database.session() as db:
        run_id = SuggestParams(**job.params).run_id
        pause = calls.end_slice(
            db, project_id=job.project_id, run_id=run_id, outcomes=outcomes, refused_parameters=[*refused]
        )
    return {"unfinished": pause is not None, "rest_seconds": pause}
