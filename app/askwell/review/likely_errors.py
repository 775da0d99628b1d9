"""The queue of labels that are probably wrong: what is in it, deciding one, and undoing that.

It has two kinds of label. An item's own label is doubted by a model that was trained without it. An *old label* is
a file's label that came in as a suggestion, to be checked, and its item is not labelled yet.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, aliased

from askwell.db import count
from askwell.errors import Conflict
from askwell.items.tables import LABELLED, Decider, Item, Status, labelled_in, published
from askwell.jobs.kinds import JobKind
from askwell.jobs.service import standing_jobs
from askwell.labelling.tables import Ruling
from askwell.models.findings import SUSPECTED
from askwell.models.service import current_space
from askwell.models.tables import Finding
from askwell.projects.label_sets import LabelSet
from askwell.projects.locking import editing
from askwell.projects.schemas import GivenLabels
from askwell.projects.tables import Project
from askwell.review import rulings
from askwell.review.asking import NEVER_ASKED
from askwell.review.error_estimate import HALF_LIFE, OLD_LABELS, OWN_LABELS, Count, ErrorModel
from askwell.review.tables import Verdict
from askwell.strategies import CHECKING
from askwell.suggestions.store import label_reader, sources_of
from askwell.suggestions.tables import Disagreement, SourceKind, Suggestion, SuggestionSource

WORTH_A_LOOK = 0.2  # the least probability of being wrong with which a label is in the queue
MIN_LABELLED = 50  # items. A model of fewer doubts mostly right labels


class Doubted(NamedTuple):
    item_id: int
    old_label: bool
    label_ids: LabelSet
    model_label_ids: LabelSet
    label_probability: float  # by the model


class Queue:
    def __init__(self, doubted: list[Doubted], models: dict[bool, ErrorModel]) -> None:
        """`models` are by `old_label`."""
        self._models = models
        self._doubted = sorted(doubted, key=lambda one: (-self._wrong(one), one.label_probability, one.item_id))
        differing = [one for one in self._doubted if one.label_ids != one.model_label_ids]
        self.likely = [one for one in differing if self._wrong(one) >= WORTH_A_LOOK]  # the likeliest error first
        self.less_likely = differing[len(self.likely) :]

    def _wrong(self, one: Doubted) -> float:
        return self._models[one.old_label].probability_wrong(one.label_probability)

    @cached_property
    def errors(self) -> Count:
        """Among all the labels that the worker has ranked, in the queue or not."""
        each = (
            model.errors_among(one.label_probability for one in self._doubted if one.old_label == kind)
            for kind, model in self._models.items()
        )
        return sum(each, Count())


@dataclass(frozen=True)
class Summary:
    to_look_at: int
    corrected: int


def old_label_sources(db: Session, project: Project) -> Sequence[SuggestionSource]:
    """The sources that are being checked: files' old labels, or else what the strategy checks."""
    sources = sources_of(db, project.id)
    old = [source for source in sources if source.kind == SourceKind.OLD_LABELS]
    return old or (sources[-1:] if project.strategy == CHECKING else [])


def _doubted(db: Session, project: Project) -> Iterator[Doubted]:
    """What the worker found, without what has been decided since. The model may agree with some of these."""
    in_use, connection = label_reader(project), db.connection()
    own = (
        select(Item.id, Item.label_ids, Finding.suggested_ids, Finding.label_probability)
        .add_columns(Finding.likeliest[0].as_integer())
        .join_from(Finding, Item, SUSPECTED)
        .where(Finding.project_id == project.id, published())
    )
    for row_id, label_ids, suggested, probability, likeliest in connection.execute(own):
        if (model := in_use(frozenset([likeliest]) if suggested is None else suggested)) is not None:
            yield Doubted(row_id, False, label_ids, model, probability)
    same = (Suggestion.source_id == Disagreement.source_id, Suggestion.item_id == Disagreement.item_id)
    suggestion = select(Suggestion.label_ids).where(*same).scalar_subquery()
    old = select(Item.id, suggestion, Disagreement.label_ids, Disagreement.suggestion_probability)
    old = old.join_from(Disagreement, Item, Item.id == Disagreement.item_id).where(NEVER_ASKED, published())
    sources = [source.id for source in old_label_sources(db, project)]
    newest = old.where(Disagreement.source_id.in_(sources)).order_by(Disagreement.source_id)
    for row_id, given, predicted, probability in {row.id: row for row in connection.execute(newest)}.values():
        if (label_ids := in_use(given)) is not None and (model := in_use(predicted)) is not None:
            yield Doubted(row_id, True, label_ids, model, probability)


def _error_model(db: Session, project: Project, *, old_label: bool) -> ErrorModel:
    own = select(Verdict.label_probability, Verdict.wrong).where(Verdict.project_id == project.id)
    newest = own.where(Verdict.old_label == old_label).order_by(Verdict.ruling_id.desc()).limit(6 * HALF_LIFE)
    return ErrorModel(OLD_LABELS if old_label else OWN_LABELS, [(*row,) for row in db.execute(newest)])


def queue_of(db: Session, project: Project) -> Queue:
    doubted = [*_doubted(db, project)]
    models = {kind: _error_model(db, project, old_label=kind) for kind in {one.old_label for one in doubted}}
    return Queue(doubted, models)


def is_up_to_date(db: Session, project: Project) -> bool:
    """Whether the worker has ranked the labels as they are now, in every file."""
    assessed: int = standing_jobs(db, project)[JobKind.ASSESS].result.get("revision", 0)
    return assessed >= project.revision and current_space(db, project.id).embedded >= project.item_count


def count_corrected(db: Session, project: Project) -> int:
    """The items to which people have given other labels than an old label, or than they had before any ruling."""
    in_use = label_reader(project)
    sources = [source.id for source in old_label_sources(db, project)]
    of_item = (Suggestion.item_id == Item.id, Suggestion.source_id.in_(sources))
    earlier = aliased(Ruling)
    first = ~exists().where(earlier.item_id == Ruling.item_id, earlier.id < Ruling.id)
    ruled = select(Ruling.label_ids_before.label("before"), Item.label_ids).join_from(Ruling, Item)
    pairs = [ruled.where(Ruling.project_id == project.id, first, ~exists().where(*of_item))]
    if sources:
        old = select(Suggestion.label_ids).where(*of_item).order_by(Suggestion.source_id.desc()).limit(1)
        decided = select(old.scalar_subquery().label("before"), Item.label_ids)
        pairs.append(decided.where(Item.project_id == project.id, LABELLED, Item.decided_by != Decider.FILE))
    corrected = 0
    for rows in (pair.subquery() for pair in pairs):
        alike = select(rows.c.before, rows.c.label_ids, func.count()).group_by(*rows.c)
        for before, now, items in db.execute(alike):
            if in_use(before) not in (None, now):
                corrected += items
    return corrected


def has_too_few_labels(db: Session, project: Project) -> bool:
    some = select(Item.id).where(labelled_in(project.id)).limit(MIN_LABELLED)
    return len(db.scalars(some).all()) < MIN_LABELLED and not old_label_sources(db, project)


def summary(db: Session, project: Project) -> Summary:
    """For the overview. It reads at most the few thousand labels that the worker has ranked."""
    to_look_at = 0 if has_too_few_labels(db, project) else len(queue_of(db, project).likely)
    return Summary(to_look_at=to_look_at, corrected=count_corrected(db, project))


def count_verdicts(db: Session, project: Project) -> int:
    return count(db, Verdict, Verdict.project_id == project.id)


def _is_as_shown(item: Item, shown: Doubted) -> bool:
    same = item.status == Status.UNLABELLED if shown.old_label else item.label_ids == shown.label_ids
    return same and not item.ruled


def decide(db: Session, *, item: Item, shown: Doubted, given: GivenLabels, user_id: int) -> None:
    """Rules on a likely error as the reviewer saw it. The worker may have ranked the labels again since."""
    with editing(db, item.project_id) as project:
        if not _is_as_shown(item, shown):
            raise Conflict("decided_meanwhile", "Someone has decided this item meanwhile. Reload the page to go on.")
        ruling = rulings.rule(db, item=item, given=given, user_id=user_id)
        assert ruling, "it had none"
        db.add(
            Verdict(
                ruling_id=ruling.id,
                project_id=project.id,
                old_label=shown.old_label,
                label_ids=shown.label_ids,
                model_label_ids=shown.model_label_ids,
                label_probability=shown.label_probability,
                wrong=ruling.label_ids != shown.label_ids,
            )
        )


def last_decided(db: Session, project: Project, *, user_id: int) -> tuple[Ruling, Verdict] | None:
    own = select(Ruling, Verdict).join(Verdict).where(Verdict.project_id == project.id, Ruling.user_id == user_id)
    row = db.execute(own.order_by(Verdict.ruling_id.desc()).limit(1)).first()
    return (row.Ruling, row.Verdict) if row else None


def undo(db: Session, *, project_id: int, ruling_id: int, user_id: int) -> Doubted | None:
    """Takes back one's own verdict. Gives the likely error as it was shown, unless the labels have changed since."""
    with editing(db, project_id) as project:
        own = select(Verdict, Item).join_from(Verdict, Ruling).join(Item)
        if (row := db.execute(own.where(Ruling.id == ruling_id, Ruling.project_id == project.id)).first()) is None:
            raise Conflict("cannot_undo", "This has been undone already.")
        verdict, item = row
        shown = Doubted(
            item.id, verdict.old_label, verdict.label_ids, verdict.model_label_ids, verdict.label_probability
        )
        rulings.undo(db, item=item, ruling_id=ruling_id, user_id=user_id)
        in_use = shown.label_ids | shown.model_label_ids <= project.label_index.oldest_ids.keys()
        return shown if in_use and _is_as_shown(item, shown) else None
