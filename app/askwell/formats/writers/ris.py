"""RIS, a record at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from string import ascii_uppercase, digits

from rispy import RisWriter

from askwell.text import printable

Tags = Mapping[str, Sequence[str]]

_TAGS = {first + second for first, second in product(ascii_uppercase, ascii_uppercase + digits)} - {"TY", "ER"}
_BREAKS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")  # a line break in a value could start a tag


class _Writer(RisWriter):  # type: ignore[misc]
    """Writes every tag under its own name, with a line for each value."""

    NEWLINE = "\r\n"
    UNKNOWN_TAG = ""

    def __init__(self) -> None:
        mapping = {tag: tag.lower() for tag in _TAGS} | {"TY": self.REFERENCE_TYPE_KEY}
        super().__init__(mapping=mapping, list_tags=[], delimiter_tags_mapping={}, enforce_list_tags=False)

    def set_header(self, count: int) -> str:
        return ""  # rispy would number the records, which is no part of RIS


def _one_line(value: str) -> str:
    return printable(_BREAKS.sub(" ", value))


def write_ris(records: Iterable[Tags]) -> Iterator[str]:
    """Each record needs a TY. Keys that are not tags are left out."""
    writer = _Writer()
    for tags in records:
        record = {tag: [*map(_one_line, values)] for tag, values in tags.items() if tag in _TAGS}
        yield writer.formats([{writer.REFERENCE_TYPE_KEY: _one_line(tags["TY"][0]), **record}]) + writer.NEWLINE
