"""Who answered what."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.accounts.tables import User
from askwell.exports.choice import Selection
from askwell.items.service import imports_in
from askwell.items.tables import ImportState, Item
from askwell.labelling.tables import Answer, Query, Task
from askwell.models.tables import Finding


def count_answers(db: Session, selection: Selection) -> int:
    answers = select(func.count()).select_from(Answer).where(Answer.project_id == selection.project.id)
    if selection.answers:
        answers = answers.join(Task).join(Item, Item.id == Task.item_id).where(*selection.answers)
    return db.scalar(answers) or 0


def audit_rows(db: Session, selection: Selection) -> Iterator[dict[str, Any]]:
    names = selection.project.label_names
    files = {run.id: run.upload.name for run in imports_in(db, selection.project.id, ImportState.DONE)}
    rows = (
        select(Answer, Query, Item, User.username, Task.shortlist, Task.suggestion, Finding.sampling_probability)
        .select_from(Answer)
        .join(Task)
        .join(Item, Item.id == Task.item_id)
        .outerjoin(Query, Query.id == Task.query_id)
        .outerjoin(Finding, Finding.item_id == Query.item_id)
        .join(User, User.id == Task.user_id)
        .where(Task.project_id == selection.project.id, *selection.answers)
        .order_by(Answer.created_at, Answer.task_id)
    )
    for answer, query, item, username, shortlist, suggestion, probability in db.execute(
        rows, execution_options={"yield_per": 1000}
    ):
        yield {
            "item_id": item.id,
            "task_id": answer.task_id,
            "annotator": username,
            "text": item.text or None,
            "label": selection.project.label_name(answer.label_ids),
            "labels": selection.project.names_of(answer.label_ids),
            "rejected": answer.label_ids is None,
            "reason": answer.value.get("reason"),
            "proposal": answer.value.get("proposal"),
            "gold": answer.gold,
            "set_aside": answer.user_id in selection.project.set_aside,
            "shortlist": shortlist and [names[label_id] for label_id in shortlist],
            "shown_suggestion": selection.project.names_of(suggestion),
            "sampling_probability": probability,
            "version": answer.version,
            "seconds": round(answer.seconds, 3),
            "answered_at": answer.created_at.isoformat(),
            "updated_at": answer.updated_at.isoformat(),
            "origin": item.origin,
            "use": item.use,
            "strategy": query and query.strategy,
            "selector": query and query.selector,
            "generator": query and query.generator,
            "source_file": files.get(item.import_id or 0),
            "source_row": item.row,
        }
