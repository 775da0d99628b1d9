"""A run's calls: which items wait, what came of each, and whether the run goes on."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import insert_many, now, writing
from askwell.endpoint import runs
from askwell.endpoint.failures import Failure, Handling
from askwell.endpoint.tables import Call, CallState, Run, RunState
from askwell.items.tables import Item, published
from askwell.projects.label_sets import LabelSet
from askwell.projects.locking import locked
from askwell.suggestions.tables import Suggestion

MAX_ATTEMPTS = 4
MAX_STALLS = 9  # which with the pauses between them is about three minutes
MAX_BACKOFF_SECONDS = 60
MAX_RETRY_AFTER_SECONDS = 600
HOPELESS = 50  # failures with no label at all, after which a run stops paying
PUBLISH_EVERY = timedelta(seconds=20)  # each time, the worker fits the classifier again


class Outcome(NamedTuple):
    """What one call gave: labels or a failure."""

    reply: str
    label_ids: LabelSet | None = None
    confidence: float | None = None
    failure: Failure | None = None
    retry_after: float = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def is_final(self) -> bool:
        return self.failure is None or self.failure.handling == Handling.COUNT


def already_suggested(db: Session, run: Run) -> Sequence[int]:
    return db.scalars(select(Suggestion.item_id).where(Suggestion.source_id == run.source_id)).all()


def failed_before(db: Session, run: Run) -> Sequence[int]:
    """The items that failed in an earlier run of the same source."""
    earlier = select(Run.id).where(Run.source_id == run.source_id)
    return db.scalars(select(Call.item_id).where(Call.run_id.in_(earlier), Call.state == CallState.FAILED)).all()


def plan(db: Session, run_id: int, item_ids: Sequence[int]) -> None:
    with writing(db):
        run = db.get(Run, run_id, with_for_update=True)
        if run and run.total is None:
            run.total = len(item_ids)
            rows = [(run_id, position, item_id, str(CallState.WAITING), 0) for position, item_id in enumerate(item_ids)]
            insert_many(db, Call, ("run_id", "position", "item_id", "state", "attempts"), rows)


def waiting(db: Session, run_id: int, count: int) -> Sequence[Call]:
    """An item that may have caused a failure goes to the back, so that it holds up no other."""
    found = select(Call).join(Item).where(Call.run_id == run_id, Call.state == CallState.WAITING, published())
    return db.scalars(found.order_by(Call.attempts, Call.position).limit(count)).all()


def _count_failure(run: Run, failure: Failure, detail: str) -> None:
    counted = run.failures.get(failure, {"count": 0, "detail": detail})
    run.failures = run.failures | {failure: counted | {"count": counted["count"] + 1}}


def record(db: Session, sent: Call, outcome: Outcome) -> None:
    """Stores a reply as it arrives, also where its run has been cancelled meanwhile."""
    with writing(db):
        run = db.get(Run, sent.run_id, with_for_update=True)
        call = db.get(Call, (sent.run_id, sent.position))
        if run is None:
            return
        run.prompt_tokens += outcome.prompt_tokens
        run.completion_tokens += outcome.completion_tokens
        if call is None or call.state != CallState.WAITING:
            return
        if outcome.failure and outcome.failure.handling == Handling.RETRY:
            call.attempts += 1
        if not outcome.is_final and call.attempts < MAX_ATTEMPTS:
            return
        call.state = CallState.FAILED if outcome.failure else CallState.LABELLED
        call.label_ids = outcome.label_ids
        call.confidence = outcome.confidence
        call.failure = outcome.failure
        call.reply = outcome.reply
        if outcome.failure:
            _count_failure(run, outcome.failure, outcome.reply)
        else:
            run.labelled += 1


def _why_nothing_is_labelled(run: Run) -> str:
    cause, counted = max(run.failures.items(), key=lambda entry: entry[1]["count"])
    return f"No item got a label. {Failure(cause).explained(counted['detail'])}"


def _ending(run: Run, outcomes: Sequence[Outcome], *, items_wait: bool) -> tuple[RunState, str | None] | None:
    for outcome in outcomes:
        if outcome.failure and outcome.failure.handling == Handling.STOP:
            return RunState.FAILED, outcome.failure.explained(outcome.reply)
    if run.failed and not run.labelled and (run.failed >= HOPELESS or not items_wait):
        return RunState.FAILED, _why_nothing_is_labelled(run)
    if not items_wait:
        return RunState.DONE, None
    if run.stalls >= MAX_STALLS:
        return RunState.FAILED, f"{run.waiting_for} The run gave up after {MAX_STALLS} attempts."
    return None


def _pause_after(run: Run, outcomes: Sequence[Outcome]) -> float:
    """Notes whether the server is in trouble, and gives the seconds to leave it alone."""
    troubles = [
        outcome.failure.explained(outcome.reply) for outcome in outcomes if outcome.failure and not outcome.is_final
    ]
    run.stalls = run.stalls + 1 if troubles and len(troubles) == len(outcomes) else 0
    run.waiting_for = troubles[-1] if troubles else None
    if not troubles:
        return 0
    asked = min(MAX_RETRY_AFTER_SECONDS, max(outcome.retry_after for outcome in outcomes))
    return max(asked, min(MAX_BACKOFF_SECONDS, 2.0 ** (run.stalls - 1)))


def end_slice(
    db: Session, *, project_id: int, run_id: int, outcomes: Sequence[Outcome], refused_parameters: Sequence[str]
) -> float | None:
    """Gives the seconds until the next slice, or None if the run is over. No call may be in flight."""
    with locked(db, project_id) as project:
        run = db.get(Run, run_id, with_for_update=True)
        if run is None:
            return None
        run.refused_parameters = sorted({*run.refused_parameters, *refused_parameters})
        runs.follow_consent(db, project)
        pause = _pause_after(run, outcomes)
        ending = _ending(run, outcomes, items_wait=bool(waiting(db, run_id, 1)))
        if ending or run.state != RunState.RUNNING:
            run.waiting_for = None
            runs.end(db, project, run, *ending or (run.state, None))
            db.execute(delete(Call).where(Call.run_id == run_id, Call.state == CallState.WAITING))
            return None
        if abs(now() - run.published_at) >= PUBLISH_EVERY:
            runs.publish(db, project, run)
        return pause
