"""Conditions on a text, and on the cells of a source row."""

import json
import re
from typing import Any

from sqlalchemy import Boolean, ColumnElement, SQLColumnExpression, Text, and_, cast, or_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from askwell.errors import Invalid
from askwell.items.tables import SourceRow

MAX_WORDS = 10

# Cells are searched as the compact JSON that they are stored as. That takes any column's name, and parses no row.
_CELLS = cast(SourceRow.cells, Text)
_BARE_VALUE = re.compile(r"-?\d[\d.e+-]*|true|false", re.IGNORECASE)  # which JSON writes without quotes
_INSIDE_A_STRING = r'(?:[^"\\]|\\.)*'


class _LikeInAnyCase(FunctionElement[bool]):
    """SQLAlchemy's `ilike` has SQLite copy each text in lower case, though its LIKE ignores the case anyway."""

    type = Boolean()
    inherit_cache = True


@compiles(_LikeInAnyCase)
def _compile_like(element: _LikeInAnyCase, compiler: SQLCompiler, **options: Any) -> str:
    text, pattern = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({text} {'LIKE' if compiler.dialect.name == 'sqlite' else 'ILIKE'} {pattern} ESCAPE '/')"


def _like_pattern(words: str) -> str:
    """The databases know only ASCII's cases, so any other letter that has cases becomes a wildcard."""
    escaped = re.sub("([%_/])", r"/\1", words)
    return "".join(letter if letter.isascii() or letter.lower() == letter.upper() else "%" for letter in escaped)


def _regex(words: str) -> str:
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in words)
    return "".join(f"(?:{'|'.join(map(re.escape, sorted(forms)))})" for forms in cases)


def contains(column: SQLColumnExpression[str], words: str) -> ColumnElement[bool]:
    """In any letter case. SQLite calls Python for a regular expression, so LIKE rules out most rows first."""
    roughly = _LikeInAnyCase(column, f"%{_like_pattern(words)}%")
    return roughly if words.isascii() else and_(roughly, column.regexp_match(_regex(words)))


def words_of(wanted: str) -> list[str]:
    if len(words := wanted.split()) > MAX_WORDS:
        raise Invalid("invalid", f"Search for at most {MAX_WORDS} words.")
    return words


def _as_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def any_cell_contains(word: str) -> ColumnElement[bool]:
    return contains(_CELLS, _as_json(word)[1:-1])


def cell_is(column: str, value: str) -> ColumnElement[bool]:
    """In any letter case. An empty value finds the empty cells."""
    bare = value if _BARE_VALUE.fullmatch(value) else None if value else "null"
    spellings = [_as_json(value), *([f"{bare},", f"{bare}}}"] if bare else [])]
    found = or_(*(contains(_CELLS, f"{_as_json(column)}:{spelling}") for spelling in spellings))
    return and_(contains(_CELLS, value), found) if value and bare else found


def cell_contains(column: str, value: str) -> ColumnElement[bool]:
    """In any letter case. The cell may be a text, a number or a list."""
    start = rf'(?:"{_INSIDE_A_STRING}|\[[^\]]*|[\w.+-]*)'
    pattern = f"{re.escape(_as_json(column))}:{start}{_regex(_as_json(value)[1:-1])}"
    return and_(any_cell_contains(value), _CELLS.regexp_match(pattern))
