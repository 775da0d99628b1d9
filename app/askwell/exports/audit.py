"""Who answered what."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.accounts.tables import User
from askwell.exports.choice import Selection
from askwell.items.contents import imports_in
from askwell.items.tables import ImportState, Item
from askwell.labelling.tables import Answer, Query, Task


def count_answers(db: Session, selection: Selection) -> int:
    answers = select(func.count()).select_from(Answer).join(Task).join(Query).join(Item)
    return db.scalar(answers.where(*selection.answers)) or 0


def audit_rows(db: Session, selection: Selection) -> Iterator[dict[str, Any]]:
    names = {label.id: label.name for label in selection.project.labels}
    files = {run.id: run.upload.name for run in imports_in(db, selection.project.id, ImportState.DONE)}
    rows = (
        select(Answer, Query, Item, User.username)
        .select_from(Answer)
        .join(Task)
        .join(Query)
        .join(Item)
        .join(User, User.id == Task.user_id)
        .where(*selection.answers)
        .order_by(Answer.created_at, Answer.task_id)
    )
    for answer, query, item, username in db.execute(rows, execution_options={"yield_per": 1000}):
        yield {
            "item_id": item.id,
            "task_id": answer.task_id,
            "annotator": username,
            "text": item.text or None,
            "label": names.get(answer.label_id or 0),
            "rejected": answer.label_id is None,
            "reason": answer.value.get("reason"),
            "version": answer.version,
            "seconds": round(answer.seconds, 3),
            "answered_at": answer.created_at.isoformat(),
            "updated_at": answer.updated_at.isoformat(),
            "origin": item.origin,
            "use": item.use,
            "strategy": query.strategy,
            "selector": query.selector,
            "generator": query.generator,
            "source_file": files.get(item.import_id or 0),
            "source_row": item.row,
        }
