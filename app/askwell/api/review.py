from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, model_validator

from askwell.db import MAX_ID
from askwell.models.batch_predict import await_every_file
from askwell.paging import Page
from askwell.projects.labels import get_label
from askwell.projects.schemas import GivenLabels, LabelOut
from askwell.review import approvals, asking, bulk, flags, proposals, rulings, search, unknown
from askwell.review.answers import AnswerSearch, find_answers
from askwell.review.approvals import ApprovalsIn
from askwell.review.views import Event, GivenAnswer, ReviewedItem, answers_out, history_of, items_out
from askwell.text import Input, Name
from askwell.web.access import AdminProject, Me, ResearchItem, ResearchProject
from askwell.web.context import WORKER_TURN, Db, PathId
from askwell.workflows import labels as label_changes

router = APIRouter(prefix="/projects/{project_id}", tags=["review"])


class ItemHistory(ReviewedItem):
    history: list[Event]


class RulingIn(GivenLabels):
    ruling_id: Annotated[
        int | None, Field(ge=0, le=MAX_ID, description="The item's, as you last saw it. A later ruling gives a 409.")
    ] = None

    @model_validator(mode="after")
    def _label_or_rejection(self) -> Self:
        if self.rejected == (self.names is not None):
            raise ValueError('Give either a "label", "labels" or "rejected": true')
        return self


class GoldIn(Input):
    gold: bool


class ProposalIn(Input):
    name: Name


class AcceptanceIn(ProposalIn):
    label: Annotated[Name | None, Field(description="Another name for it, or a label that is there.")] = None


class AcceptanceOut(BaseModel):
    label: LabelOut
    converted: int


class QueueIn(Input):
    item_ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(max_length=1000)


class QueuedOut(BaseModel):
    queued: int


class AskedAgainOut(BaseModel):
    queued: int


class ApprovalsOut(BaseModel):
    approved: int
    discarded: int


@router.get("/items", dependencies=WORKER_TURN)
def list_items(project: ResearchProject, wanted: Annotated[search.ItemSearch, Query()], db: Db) -> Page[ReviewedItem]:
    """`like` and `like_label` need a worker, and look among the 500 nearest.

    A filter or a sort by the model's predictions waits until they cover every file, and leaves out items with none.
    """
    if wanted.needs_predictions:
        await_every_file(db, project)
    items, following = search.find_items(db, project, wanted)
    return Page(results=items_out(db, project, items), next=following)


@router.post("/items/queue")
def queue_items(project: ResearchProject, given: QueueIn, db: Db) -> QueuedOut:
    """They are asked about next, as far as the budget goes. It leaves out those that are labelled or were asked."""
    return QueuedOut(queued=bulk.queue_items(db, project_id=project.id, item_ids=given.item_ids).items)


@router.get("/items/{item_id}")
def get_item(project: ResearchProject, item: ResearchItem, db: Db) -> ItemHistory:
    return ItemHistory(**dict(items_out(db, project, [item])[0]), history=history_of(db, project, item))


@router.put("/items/{item_id}/label")
def rule_on_item(project: ResearchProject, item: ResearchItem, given: RulingIn, me: Me, db: Db) -> ItemHistory:
    """Correcting is free. Settling a dispute, or labelling an item that has no answer, costs one."""
    rulings.rule(db, item=item, given=given, user_id=me.id, seen_id=given.ruling_id)
    return get_item(project, item, db)


@router.put("/items/{item_id}/gold")
def set_gold(project: ResearchProject, item: ResearchItem, given: GoldIn, me: Me, db: Db) -> ItemHistory:
    rulings.set_gold(db, item=item, gold=given.gold, user_id=me.id)
    return get_item(project, item, db)


@router.post("/items/{item_id}/queue")
def send_to_queue(project: ResearchProject, item: ResearchItem, db: Db) -> ItemHistory:
    """It is asked about next. One that has all of its answers gets one more."""
    asking.send_to_queue(db, item=item)
    return get_item(project, item, db)


@router.delete("/items/{item_id}/queue")
def take_out_of_queue(project: ResearchProject, item: ResearchItem, db: Db) -> ItemHistory:
    """An item with answers is decided by those. One with none goes back to the pool."""
    asking.take_out_of_queue(db, item=item)
    return get_item(project, item, db)


@router.get("/labels/{label_id}/unknown", dependencies=WORKER_TURN)
def plan_asking_again(
    project: ResearchProject, label_id: PathId, wanted: Annotated[unknown.PlanIn, Query()], db: Db
) -> unknown.Plan:
    """Of the items labelled before this label was added, those likeliest to have it, and what asking again costs."""
    return unknown.plan(db, project, get_label(project, label_id), wanted)


@router.post("/labels/{label_id}/unknown/queue")
def ask_again(project: ResearchProject, label_id: PathId, given: unknown.AskAgainIn, db: Db) -> AskedAgainOut:
    """Each of these items gets one more answer, from someone who has not seen it."""
    queued = unknown.ask_again(db, project_id=project.id, label_id=label_id, item_ids=given.item_ids)
    return AskedAgainOut(queued=queued)


@router.get("/answers")
def list_answers(project: ResearchProject, wanted: Annotated[AnswerSearch, Query()], db: Db) -> Page[GivenAnswer]:
    tasks, following = find_answers(db, project, wanted)
    return Page(results=answers_out(db, project, tasks), next=following)


@router.post("/flags/{flag_id}/resolve", status_code=204)
def resolve_flag(project: ResearchProject, flag_id: PathId, db: Db) -> None:
    flags.resolve_flag(db, project_id=project.id, flag_id=flag_id)


@router.get("/proposals")
def list_proposals(project: ResearchProject, db: Db) -> Page[proposals.Proposal]:
    return Page(results=proposals.proposals(db, project), next=None)


@router.post("/proposals/accept")
def accept_proposal(project: AdminProject, given: AcceptanceIn, db: Db) -> AcceptanceOut:
    """Its answers convert at no charge. `items?show=labelled&like_label=` then lists earlier ones to look at again."""
    label, converted = label_changes.accept_proposal(db, project_id=project.id, name=given.name, label=given.label)
    return AcceptanceOut(label=LabelOut.model_validate(label), converted=converted)


@router.post("/proposals/dismiss", status_code=204)
def dismiss_proposal(project: AdminProject, given: ProposalIn, db: Db) -> None:
    proposals.dismiss(db, project_id=project.id, name=given.name)


@router.post("/approvals")
def judge_sentences(project: ResearchProject, given: ApprovalsIn, db: Db) -> ApprovalsOut:
    """Takes the ids of items from `items?show=unapproved`."""
    approved, discarded = approvals.judge(db, project_id=project.id, approve=given.approve, discard=given.discard)
    return ApprovalsOut(approved=approved, discarded=discarded)
