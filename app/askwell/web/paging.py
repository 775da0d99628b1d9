"""Lists in the API, a page at a time."""

from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from askwell.db import MAX_ID

Row = TypeVar("Row")
Out = TypeVar("Out")


class Page(BaseModel, Generic[Out]):
    results: list[Out]
    next: str | None = Field(description="The cursor of the next page, if there is one.")


class _Window(BaseModel):
    cursor: int = Field(default=0, ge=0, le=MAX_ID)
    limit: int = Field(default=100, ge=1, le=1000)


Window = Annotated[_Window, Query()]


def page_of(
    db: Session, rows: Select[Row], key: InstrumentedAttribute[int], window: _Window, out: Callable[[Row], Out]
) -> Page[Out]:
    found = db.scalars(rows.where(key > window.cursor).order_by(key).limit(window.limit + 1)).all()
    shown = found[: window.limit]
    following = str(getattr(shown[-1], key.key)) if len(found) > len(shown) else None
    return Page(results=[out(row) for row in shown], next=following)
