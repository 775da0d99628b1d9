"""One slice of assessing a project: its learning curve, stop advice, and likely label errors."""

import hashlib
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import now
from askwell.items.tables import Item
from askwell.jobs.tables import Job
from askwell.labelling.tables import Task
from askwell.models.findings import NewFinding, replace_findings
from askwell.models.tables import NEAREST, Assessment
from askwell.projects.keys import shortlist_size
from askwell.projects.locking import locked
from askwell_worker.context import WorkerContext
from askwell_worker.disagreements import find_disagreements, replace_disagreements
from askwell_worker.engine.arrays import Floats, Ids, Rows, Vectors
from askwell_worker.engine.classifiers import Classifier, Linear, Nearest
from askwell_worker.engine.classifiers.per_label import fit_linear
from askwell_worker.engine.evaluation.assessment import Assessor, BaseAssessor, History
from askwell_worker.engine.evaluation.estimates import MIN_SAMPLE
from askwell_worker.engine.evaluation.set_assessment import SetAssessor
from askwell_worker.engine.evaluation.share_report import report_shares
from askwell_worker.engine.label_sets import are_sets, are_varied, as_set
from askwell_worker.engine.pool import ItemIds
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.suggestions import Suggestions
from askwell_worker.snapshot import Snapshot, read_examples, read_snapshot, read_state

SLICE_SECONDS = 2.5
REST_FACTOR, MIN_REST_SECONDS = 10, 3  # so that it takes at most a tenth of a core
MAX_LIKELY_ERRORS = 2000


class _OutOfTime(Exception):
    pass


def _learnt_from(snapshot: Snapshot, state: LearningState) -> Suggestions | None:
    return None if snapshot.project.classifier == NEAREST else state.suggestions


@dataclass
class _Work:
    """An assessment's inputs are frozen until it is done, however many slices that takes."""

    snapshot: Snapshot
    state: LearningState
    ids: Ids
    positions: Rows  # of the history's items among the state's labelled ones
    history: History
    sampling_probabilities: Floats  # 0 for an item that is not in the random sample
    unmeasured: int  # pool items of new files that have too few draws to count
    earlier_fits: dict[bytes, Linear]  # of the assessment before, most of which this one needs again
    fits: dict[bytes, Linear] = field(default_factory=dict)
    fitting_seconds: float = 0.0  # in this slice. Going over earlier fits does not count, or it might never end
    seconds: float = 0.0

    @cached_property
    def assessor(self) -> BaseAssessor:
        return (SetAssessor if are_sets(self.history.labels) else Assessor)(self.history, self.fit)

    def fit(self, at: Rows) -> Classifier:
        history, stats = self.history, self.snapshot.stats
        if self.snapshot.project.classifier == NEAREST:
            return Nearest.fit(history.vectors[at], history.labels[at])
        inputs = self.ids[at].tobytes() + history.labels[at].tobytes() + self.snapshot.stats_stamp.encode()
        if suggestions := _learnt_from(self.snapshot, self.state):
            inputs += f"{self.snapshot.project.suggestions_revision} {len(self.snapshot.pool.corpus)}".encode()
        if (key := hashlib.blake2b(inputs).digest()) not in self.fits:
            if key not in self.earlier_fits and self.fitting_seconds > SLICE_SECONDS:
                raise _OutOfTime
            assert stats
            start = time.monotonic()
            if (fit := self.earlier_fits.get(key)) is None:
                fit = fit_linear(history.vectors[at, : len(stats.centre)], history.labels[at], history.classes, stats)
                fit = suggestions.refitted(fit, self.positions[at]) if suggestions else fit
            self.fits[key] = fit
            self.fitting_seconds += time.monotonic() - start
        return self.fits[key]


def _spent_at(db: Session, snapshot: Snapshot, ids: Ids) -> Rows:
    """What had been spent once each item was paid for, or -1 for a seed."""
    entries = select(LedgerEntry.kind, LedgerEntry.amount, func.coalesce(Task.item_id, LedgerEntry.item_id))
    entries = entries.outerjoin(Task, Task.id == LedgerEntry.task_id).order_by(LedgerEntry.id)
    spent = 0
    paid = {}
    for kind, amount, item_id in db.connection().execute(entries.where(LedgerEntry.project_id == snapshot.project.id)):
        if kind != EntryKind.BUDGET:
            spent += amount
        if kind != EntryKind.GOLD:
            paid[item_id] = spent
    return np.where(np.isin(ids, snapshot.item_ids.seed), -1, [paid.get(item_id, -1) for item_id in ids.tolist()])


def _sampling(item_ids: ItemIds, asked: Ids, labelled: Ids) -> tuple[Floats, Floats, int]:
    """The labelled items' sampling probabilities and weights, and how many pool items those do not stand for.

    A new file's first few draws get no weight: each would stand for so many items that it would swamp the rest.
    """
    probabilities = np.zeros(len(labelled))
    weights = np.zeros(len(labelled))
    unmeasured = 0
    for number, stratum in enumerate(item_ids.strata(asked)):
        own = np.isin(labelled, np.setdiff1d(stratum.sample, item_ids.generated))
        probabilities[own] = stratum.sampling_probability
        if number == 0 or own.sum() >= min(MIN_SAMPLE, len(stratum.items)):
            weights[own] = 1 / probabilities[own]
        else:
            unmeasured += len(stratum.items)
    return probabilities, weights, unmeasured


def _begin(db: Session, snapshot: Snapshot, state: LearningState, earlier_fits: dict[bytes, Linear]) -> _Work | None:
    project, embeddings = snapshot.project, snapshot.embeddings
    rows, labels = state.labelled
    if snapshot.stats is None or not are_varied(labels):
        return None
    spent = _spent_at(db, snapshot, embeddings.ids[rows])
    order = spent.argsort(kind="stable")
    ids = embeddings.ids[rows[order]]
    seeds = int((spent < 0).sum())
    test = read_examples(db, project.id, test=True)
    test_rows, test_labels = embeddings.rows_and_labels(test)
    probabilities, weights, unmeasured = _sampling(snapshot.item_ids, state.asked_ids, ids)

    def vectors(of: Rows) -> Vectors:
        suggestions = _learnt_from(snapshot, state)
        return suggestions.widen(of) if suggestions else embeddings.vectors[of]

    history = History(
        vectors=vectors(rows[order]),
        labels=labels[order],
        spent=np.where(spent[order] < 0, seeds if project.charge_seed else 0, spent[order]),
        sample_weight=weights,
        seeds=seeds,
        classes=np.sort(snapshot.classes),
        reference=vectors(snapshot.pool.reference),
        test=(vectors(test_rows), test_labels) if 0 < len(test_rows) == len(test.ids) else None,
        focus=project.focus_label_id,
    )
    return _Work(snapshot, state, ids, order, history, probabilities, 0 if history.test else unmeasured, earlier_fits)


def _findings(work: _Work) -> list[NewFinding]:
    """There is a finding for each of the likeliest errors, the random sample and the gold items."""
    history = work.history
    own, probabilities = work.assessor.label_probabilities()
    with work.snapshot.context.database.session() as db:
        gold = db.scalars(select(Item.id).where(Item.project_id == work.snapshot.project.id, Item.gold.is_not(None)))
        is_gold = np.isin(work.ids, gold.all())
    suggested = work.assessor.suggested()
    label_ids = [as_set(labels, history.classes) for labels in history.labels]
    # An item to which the model would give just its own labels is no likely error.
    agrees = np.array([given == own_ids for given, own_ids in zip(suggested, label_ids, strict=True)])
    ranks = np.where(agrees, MAX_LIKELY_ERRORS + 1, np.lexsort((own, agrees)).argsort() + 1)
    return [
        NewFinding(
            int(work.ids[at]),
            label_ids[at],
            float(own[at]),
            history.classes[(-probabilities[at]).argsort()[: shortlist_size(work.snapshot.project)]].tolist(),
            suggested[at],
            int(ranks[at]) if ranks[at] <= MAX_LIKELY_ERRORS else None,
            float(work.sampling_probabilities[at]) or None,
        )
        for at in np.flatnonzero((ranks <= MAX_LIKELY_ERRORS) | (work.sampling_probabilities > 0) | is_gold).tolist()
    ]


def _report(work: _Work) -> dict[str, Any]:
    report = work.assessor.report() | {"unmeasured": work.unmeasured}
    return report | {"pool_shares": report_shares(work.state, work.snapshot.project.goal)}


def _publish(snapshot: Snapshot, report: dict[str, Any] | None, findings: list[NewFinding]) -> None:
    project = snapshot.project
    with snapshot.context.database.session() as db:
        replace_findings(db, project.id, findings)
        with locked(db, project.id):
            db.execute(delete(Assessment).where(Assessment.project_id == project.id))
            if report:
                db.add(Assessment(project_id=project.id, revision=project.revision, report=report, updated_at=now()))


def assess(context: WorkerContext, job: Job) -> dict[str, Any] | None:
    start = time.monotonic()
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
        cache: dict[str, Any] = context.cached(snapshot.project, "assessment", snapshot.space.id, dict)
        state = None
        if (work := cache.pop("work", None)) is None:
            state = read_state(db, snapshot)
            work = _begin(db, snapshot, state, cache.get("fits", {}))
    if state and state.sources:
        found = find_disagreements(state)
        with context.database.session() as db, locked(db, job.project_id):
            replace_disagreements(db, job.project_id, found)
    if work is None:
        assert state
        if not are_varied(state.examples.labels):
            _publish(snapshot, None, [])
        return {"revision": snapshot.project.revision}
    work.fitting_seconds = 0
    try:
        findings = _findings(work)
        _publish(work.snapshot, _report(work), findings)
    except _OutOfTime:
        work.seconds += time.monotonic() - start
        cache["work"] = work
        return {"revision": 0}
    cache["fits"] = work.fits
    rest = REST_FACTOR * (work.seconds + time.monotonic() - start)
    return {"revision": work.snapshot.project.revision, "rest_seconds": max(MIN_REST_SECONDS, rest)}
