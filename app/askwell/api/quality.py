from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from askwell.accounts.service import get_user
from askwell.db import MAX_ID
from askwell.paging import Page, Paging
from askwell.quality import people
from askwell.quality.agreement import Agreement, agreement
from askwell.quality.following import Following, following
from askwell.quality.source_accuracy import SourceReport, get_source, source_reports
from askwell.quality.source_comparison import Comparison, Difference, compare, differences
from askwell.review import disagreements
from askwell.review.rulings import make_seeds_gold
from askwell.text import Input
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.context import Db, OptionalId, PathId

router = APIRouter(prefix="/projects/{project_id}", tags=["quality"])


class TwoSources(BaseModel):
    first: int = Field(ge=1, le=MAX_ID, description="A source's id.")
    second: int = Field(ge=1, le=MAX_ID)


class TwoSourcesPaging(TwoSources, Paging):
    pass


class QueuedItems(BaseModel):
    queued: int


class SetAside(Input):
    set_aside: bool


class GoldOut(BaseModel):
    added: int


@router.get("/agreement")
def get_agreement(project: ResearchProject, db: Db) -> Agreement:
    """Krippendorff's alpha, overall and for each label, Cohen's kappa for each pair, and confused labels."""
    return agreement(db, project)


@router.get("/annotators")
def list_annotators(project: ResearchProject, db: Db) -> Page[people.Annotator]:
    return Page(results=people.people(db, project), next=None)


@router.patch("/annotators/{user_id}")
def set_annotator_aside(project: AdminProject, user_id: PathId, given: SetAside, db: Db) -> SetAside:
    """Labels, exports and the model follow. It can be undone."""
    people.set_aside(db, project_id=project.id, user=get_user(db, user_id), aside=given.set_aside)
    return given


@router.post("/gold")
def add_gold_seeds(project: ResearchProject, db: Db) -> GoldOut:
    """Makes up to 1,000 of the seed items gold."""
    return GoldOut(added=make_seeds_gold(db, project_id=project.id))


@router.get("/suggestions/accuracy")
def list_source_reports(project: ResearchProject, db: Db) -> Page[SourceReport]:
    """How good each source of suggestions is, the newest first."""
    return Page(results=source_reports(db, project), next=None)


@router.get("/suggestions/comparison")
def compare_sources(project: ResearchProject, sources: Annotated[TwoSources, Query()], db: Db) -> Comparison:
    """Two sources on the same items, which people labelled without seeing a suggestion."""
    return compare(db, project, get_source(db, project, sources.first), get_source(db, project, sources.second))


@router.get("/suggestions/comparison/items")
def list_differences(
    project: ResearchProject, wanted: Annotated[TwoSourcesPaging, Query()], db: Db
) -> Page[Difference]:
    """Those of the compared items on which the two sources differ."""
    first, second = get_source(db, project, wanted.first), get_source(db, project, wanted.second)
    return differences(db, project, first, second, wanted)


@router.get("/suggestions/disagreements")
def get_disagreements(project: ResearchProject, db: Db, source: OptionalId = None) -> disagreements.Disagreements:
    """The unasked items whose suggestion the model finds least likely. By default, of the newest source."""
    return disagreements.find(db, project, get_source(db, project, source))


@router.post("/suggestions/disagreements/queue")
def queue_disagreements(project: ResearchProject, given: disagreements.DisagreementsIn, db: Db) -> QueuedItems:
    """Has these items asked about next. It leaves out those that were labelled or asked meanwhile."""
    return QueuedItems(queued=disagreements.queue(db, project_id=project.id, item_ids=given.item_ids))


@router.get("/suggestions/agreement")
def get_following(project: ResearchProject, db: Db) -> Following:
    """How often answers agree with the suggestion when it is shown, and when it is not."""
    return following(db, project)
