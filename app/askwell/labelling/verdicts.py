"""What a query's answers come to: a label, a rejection or a dispute. The project must be locked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, select, update
from sqlalchemy.orm import Session

from askwell.db import Reader, count
from askwell.items.tables import Item, Use
from askwell.labelling.tables import Answer, Query, Task
from askwell.projects.tables import Project

Given = tuple[int, int | None]  # a person, and their label or None for a rejection
_GIVEN = select(Answer.user_id, Answer.label_id).join(Task).where(Task.query_id == bindparam("query"))


class Verdict(NamedTuple):
    label_id: int | None
    disputed: bool | None
    votes: str | None


def verdict_of(project: Project, answers: Sequence[Given], slots: int) -> Verdict:
    """More than half decide, unless one gives a label and another rejects. Answers that are set aside do not count."""
    counted = sorted((user_id, label_id or 0) for user_id, label_id in answers if user_id not in project.set_aside)
    votes = " ".join(f"{user_id}:{label_id}" for user_id, label_id in counted) if len(counted) > 1 else None
    tally, awaited = Counter(label_id for _, label_id in counted), slots - len(answers)
    label_id, most = tally.most_common(1)[0] if tally else (0, 0)
    if 2 * most > len(counted) + awaited and not (0 in tally and len(tally) > 1):
        return Verdict(label_id or None, None, votes)
    return Verdict(None, bool(counted and not awaited) or None, votes)


def _standing(project: Project, item: Any, answers: Sequence[Given], slots: int) -> Verdict:
    verdict = verdict_of(project, answers, slots)
    return verdict if item.use == Use.POOL and not item.ruled else Verdict(item.label_id, None, verdict.votes)


def answers_to(db: Reader, query_id: int) -> list[Given]:
    return [(user_id, label_id) for user_id, label_id in db.execute(_GIVEN, {"query": query_id})]


def decide(db: Session, project: Project, query: Query, answers: Sequence[Given] | None = None) -> None:
    verdict = _standing(project, query.item, answers_to(db, query.id) if answers is None else answers, query.slots)
    project.disputed += bool(verdict.disputed) - bool(query.disputed)
    query.item.label_id, query.disputed, query.votes = verdict


def decide_all(db: Session, project: Project, condition: ColumnElement[bool]) -> None:
    """The same for all of a project's queries that meet the condition, which can be tens of thousands."""
    db.flush()
    connection, chosen = db.connection(), (Query.project_id == project.id, condition)
    answers = defaultdict[int, list[Given]](list)
    given = select(Query.id, Answer.user_id, Answer.label_id).select_from(Query).join(Task).join(Answer)
    for query_id, user_id, label_id in connection.execute(given.where(*chosen)):
        answers[query_id].append((user_id, label_id))
    columns = (Query.id, Query.item_id, Query.slots, Query.disputed, Query.votes, Item.label_id, Item.use, Item.ruled)
    items, queries = [], []
    for row in connection.execute(select(*columns).join(Item).where(*chosen)):
        verdict = _standing(project, row, answers[row.id], row.slots)
        if verdict.label_id != row.label_id:
            items.append({"at": row.item_id, "label_id": verdict.label_id})
        if (verdict.disputed, verdict.votes) != (row.disputed, row.votes):
            queries.append({"at": row.id, "disputed": verdict.disputed, "votes": verdict.votes})
    for table, changes in ((Item, items), (Query, queries)):
        if changes:
            connection.execute(update(table).where(table.id == bindparam("at")), changes)
    db.expire_all()
    project.disputed = count(db, Query, Query.project_id == project.id, Query.disputed.is_not(None))
