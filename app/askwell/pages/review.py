from collections.abc import Sequence
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field
from sqlalchemy.orm import Session

from askwell.db import MAX_ID, exists
from askwell.errors import Invalid
from askwell.items.tables import Item
from askwell.jobs.service import worker_alive
from askwell.labelling.late_labels import unknown_for
from askwell.progress.holds import holds_of
from askwell.projects.labels import get_label
from askwell.projects.schemas import MAX_LABELS, GivenLabels
from askwell.projects.tables import Project
from askwell.quality.people import annotators
from askwell.review import approvals, asking, flags, proposals, rulings, unknown
from askwell.review.answers import AnswerSearch, find_answers
from askwell.review.views import answers_out, history_of, items_out
from askwell.review.waiting import waiting
from askwell.text import IdOrBlank, Input, Name, OrBlank
from askwell.web.access import AdminProject, Me, ResearchItem, ResearchProject
from askwell.web.cards import cards_of
from askwell.web.context import WORKER_TURN, Db, PathId
from askwell.web.rendering import redirect, render
from askwell.workflows.labels import accept_proposal

router = APIRouter(prefix="/projects/{project_id}")

PAGE = 30


class LabelsForm(Input):
    """The fields with which a reviewer gives labels."""

    label: Annotated[Name | None, OrBlank] = None  # a button's, or typed
    labels: list[Name] = Field(default=[], max_length=MAX_LABELS)  # the ticked ones
    choice: Literal["ticked", "no_label", "reject"] | None = None
    newest_label_id: IdOrBlank = None

    def ruling(self) -> GivenLabels:
        """A form with nothing in it is Reject too."""
        if self.choice == "reject":
            return GivenLabels()
        names = [] if self.choice == "no_label" else [*self.labels, *filter(None, [self.label])]
        if self.choice == "ticked" and not names:
            raise Invalid("no_labels", "Choose a label first.")
        return GivenLabels(labels=names if names or self.choice else None, newest_label_id=self.newest_label_id)


class ItemForm(LabelsForm):
    flag_id: IdOrBlank = None


def _unknown_link(db: Session, project: Project, name: str) -> str:
    """The items for which a label is unknown, the likeliest first if a worker can rank them."""
    wanted = {"unknown": name} | ({"like_label": name} if worker_alive(db) else {})
    return f"/projects/{project.id}/review?{urlencode(wanted)}"


def rows_of(db: Session, project: Project, items: Sequence[Item]) -> dict[str, Any]:
    return {"items": items_out(db, project, items), "cards": cards_of(db, project, items)}


def frame_of(db: Session, project: Project) -> dict[str, Any]:
    return {"waiting": waiting(db, project), "holds": holds_of(db, project), "people": annotators(db, project)}


@router.get("/review/unknown")
def late_labels_page(request: Request, project: ResearchProject, db: Db) -> Response:
    counts = unknown.unknown_counts(db, project)
    links = {label: _unknown_link(db, project, label.name) for label in counts}
    return render(request, "review/late_labels.html", counts=counts, links=links, waiting=waiting(db, project))


@router.get("/review/unknown/{label_id}", dependencies=WORKER_TURN)
def ask_again_page(
    request: Request, project: ResearchProject, label_id: PathId, wanted: Annotated[unknown.PlanIn, Query()], db: Db
) -> Response:
    label = get_label(project, label_id)
    plan = unknown.plan(db, project, label, wanted)
    link = _unknown_link(db, project, label.name)
    return render(request, "review/ask_again.html", label=label, plan=plan, link=link, waiting=waiting(db, project))


@router.post("/review/unknown/{label_id}")
def ask_again(
    request: Request, project: ResearchProject, label_id: PathId, given: Annotated[unknown.AskAgainIn, Form()], db: Db
) -> Response:
    unknown.ask_again(db, project_id=project.id, label_id=label_id, item_ids=given.item_ids)
    return redirect(request, f"/projects/{project.id}/review/unknown?saved")


@router.get("/review/answers")
def answers_page(
    request: Request, project: ResearchProject, wanted: Annotated[AnswerSearch, Query()], db: Db
) -> Response:
    tasks, following = find_answers(db, project, wanted.model_copy(update={"limit": PAGE}))
    shown: dict[str, Any] = {
        "answers": answers_out(db, project, tasks),
        "cards": cards_of(db, project, [task.item for task in tasks]),
    }
    return render(
        request,
        "review/answers.html",
        wanted=wanted,
        following=following,
        **shown,
        **frame_of(db, project),
    )


@router.get("/review/proposals")
def proposals_page(request: Request, project: ResearchProject, db: Db) -> Response:
    found = proposals.proposals(db, project)
    return render(request, "review/proposals.html", proposals=found, waiting=waiting(db, project))


@router.post("/review/proposals")
def judge_proposal(
    request: Request,
    project: AdminProject,
    db: Db,
    name: Annotated[Name, Form()],
    label: Annotated[Name | None, Form()] = None,
) -> Response:
    """Accepts a proposal as the given label, or with no label dismisses it."""
    if label is None:
        proposals.dismiss(db, project_id=project.id, name=name)
        return redirect(request, f"/projects/{project.id}/review/proposals")
    accepted, converted = accept_proposal(db, project_id=project.id, name=name, label=label)
    if exists(db, unknown_for(project, accepted)):
        return redirect(request, f"{_unknown_link(db, project, accepted.name)}&converted={converted}")
    similar = {"show": "labelled"} | ({"like_label": accepted.name} if worker_alive(db) else {"label": accepted.name})
    return redirect(request, f"/projects/{project.id}/review?{urlencode(similar)}&converted={converted}")


@router.post("/review/approvals")
def judge_sentences(
    request: Request, project: ResearchProject, db: Db, given: Annotated[approvals.ApprovalsIn, Form()]
) -> Response:
    """The form sends all that it shows as `discard`, and the ticked ones as `approve` too."""
    unticked = [item_id for item_id in given.discard if item_id not in given.approve]
    approvals.judge(db, project_id=project.id, approve=given.approve, discard=unticked)
    return redirect(request, f"/projects/{project.id}/review?show=unapproved")


@router.get("/items/{item_id}")
def item_page(request: Request, project: ResearchProject, item: ResearchItem, db: Db) -> Response:
    return render(request, "review/item.html", history=history_of(db, project, item), **rows_of(db, project, [item]))


@router.get("/items/{item_id}/whole")
def whole_item(request: Request, project: ResearchProject, item: ResearchItem, db: Db) -> Response:
    """What an excerpt opens."""
    return render(request, "items/_opened.html", card=cards_of(db, project, [item])[item.id])


@router.post("/items/{item_id}")
def act_on_item(
    request: Request,
    project: ResearchProject,
    item: ResearchItem,
    me: Me,
    db: Db,
    do: Annotated[Literal["label", "undo", "gold", "ungold", "queue", "unqueue", "resolve"], Query()],
    form: Annotated[ItemForm, Form()],
    ruling_id: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None,
    listed: bool = False,
) -> Response:
    """Gives the item as it is now, for its own page or for a list, and the counts on Review's chips."""
    ruled = False
    if do == "label":
        ruled = rulings.rule(db, item=item, given=form.ruling(), user_id=me.id, seen_id=ruling_id) is not None
    elif do == "undo":
        rulings.undo(db, item=item, ruling_id=ruling_id or 0, user_id=me.id)
    elif do == "queue":
        asking.send_to_queue(db, item=item)
    elif do == "unqueue":
        asking.take_out_of_queue(db, item=item)
    elif do == "resolve":
        flags.resolve_flag(db, project_id=project.id, flag_id=form.flag_id or 0)
    else:
        rulings.set_gold(db, item=item, gold=do == "gold", user_id=me.id)
    history = history_of(db, project, item)
    shown: dict[str, Any] = rows_of(db, project, [item]) | {"listed": listed, "history": history, "just_ruled": ruled}
    return render(request, "review/_changed.html", waiting=waiting(db, project), **shown)
