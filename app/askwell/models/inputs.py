"""What `predict` takes, for each kind of project."""

import binascii
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import Field, StrictBool, StrictFloat, StrictInt

from askwell.errors import Invalid
from askwell.formats import isolation
from askwell.formats.columns import as_text, cell_of, lacking, listed
from askwell.formats.pictures import read_picture
from askwell.kinds import Kind
from askwell.text import Input, Text

_FIELD = {Kind.TEXT: "text", Kind.TABLE: "fields", Kind.IMAGE: "image"}

Value = TypeVar("Value")


class PredictItem(Input):
    """Give the one that fits the project's kind."""

    text: Annotated[Text, Field(min_length=1)] | None = None
    fields: dict[str, StrictBool | StrictInt | StrictFloat | Text | None] | None = None
    image: Annotated[str | None, Field(description="A PNG, JPEG or WebP file, in base64.")] = None


def _row(fields: dict[str, Any], columns: list[str]) -> dict[str, str]:
    if missing := lacking(columns, fields):
        raise Invalid("missing_columns", f"It lacks {listed(missing)}. Send null for a blank cell.")
    return {column: as_text(cell_of(fields, column)) for column in columns}


def _decoded(encoded: str) -> bytes:
    try:
        return b64decode(encoded)
    except (binascii.Error, ValueError):
        raise Invalid("invalid", "Its image is not in base64.") from None


def _as_shown(images: list[bytes]) -> list[str]:
    """Decodes the images in a child process: one of a few kB can have millions of pixels."""
    found: list[str] = []
    size = 0
    with closing(isolation.stream(partial(map, read_picture, images), seconds=isolation.REQUEST_SECONDS)) as pictures:
        for picture in _naming_the_item(pictures):
            found.append(b64encode(picture.content).decode())
            size += len(picture.content)
            if size > isolation.MAX_REPLY_BYTES:
                raise Invalid("invalid", f"These images are too large for one request. Send up to {len(found) - 1}.")
    return found


def _naming_the_item(values: Iterable[Value]) -> Iterator[Value]:
    """Puts the item's number before a refusal."""
    number = 1
    try:
        for value in values:
            yield value
            number += 1
    except Invalid as refusal:
        raise Invalid(refusal.code, f"Item {number}: {refusal.detail}") from None


def _content(item: PredictItem, kind: Kind, columns: list[str]) -> Any:
    name = _FIELD[kind]
    if set(item.model_dump(exclude_none=True)) != {name}:
        raise Invalid("invalid", f"In {kind} projects an item has `{name}` and nothing else.")
    given = getattr(item, name)
    return _row(given, columns) if kind == Kind.TABLE else _decoded(given) if kind == Kind.IMAGE else given


def for_worker(items: Sequence[PredictItem], kind: Kind, columns: list[str]) -> list[Any]:
    """Texts, rows or base64 pictures, as an import would have stored them."""
    contents = [*_naming_the_item(_content(item, kind, columns) for item in items)]
    return _as_shown(contents) if kind == Kind.IMAGE else contents
