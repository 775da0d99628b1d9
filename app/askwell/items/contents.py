"""What items hold: a text, a row's fields, or a picture."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.formats.columns import cell_of
from askwell.formats.suggestion_cells import MachineColumns
from askwell.items.known_columns import KnownColumns
from askwell.items.service import imports_in
from askwell.items.tables import Import, ImportState, Item, SourceRow, StoredPicture, Use
from askwell.kinds import Content, Kind
from askwell.projects.tables import Project
from askwell.text import fold

_IDS_A_STATEMENT = 10_000  # both databases limit its parameters


def machine_columns(imports: Sequence[Import]) -> tuple[MachineColumns, ...]:
    """The columns from which these files gave suggestions, the newest file's first."""
    pairs = (MachineColumns(run.suggestion_column, run.confidence_column) for run in reversed(imports))
    return tuple(dict.fromkeys(filter(any, pairs)))


def features_of(imports: Sequence[Import], left_out: Iterable[str]) -> list[str]:
    """The first file's columns, but none that holds any file's labels, suggestions or confidences."""
    telling = (name for run in imports for name in (run.label_column, run.suggestion_column, run.confidence_column))
    hidden = {fold(name or "") for name in (*left_out, *telling)}
    return [column for run in imports[:1] for column in run.columns if fold(column) not in hidden]


def feature_columns(db: Session, project: Project) -> list[str]:
    """All that a table project's cards show and its models see."""
    return features_of(imports_in(db, project.id, ImportState.DONE), project.left_out)


def known_columns(db: Session, project: Project) -> KnownColumns:
    """The columns of a text project's files: the oldest file's first, but those of test files last."""
    imports = imports_in(db, project.id, ImportState.RUNNING, ImportState.DONE) if project.kind == Kind.TEXT else ()
    texts = (run.text_columns for run in sorted(imports, key=lambda run: run.use == Use.TEST))
    # A pool's label column counts only if it was named: nothing depends on a guess there, so nobody checks it.
    named = (run.options["label_column"] for run in imports)
    labels = (*(run.label_column for run in imports if run.use != Use.POOL), *named)
    return KnownColumns([*dict.fromkeys(map(tuple, filter(None, texts)))], [*dict.fromkeys(filter(None, labels))])


def text_columns(db: Session, project: Project) -> list[str]:
    """The columns that are joined into a text project's texts, in that order. It has none until it has a file."""
    return [column for columns in known_columns(db, project).texts[:1] for column in columns]


def contents_of(db: Session, project: Project, item_ids: Sequence[int]) -> list[Content]:
    key, content = {
        Kind.TEXT: (Item.id, Item.text),
        Kind.TABLE: (SourceRow.item_id, SourceRow.cells),
        Kind.IMAGE: (StoredPicture.item_id, StoredPicture.content),
    }[project.kind]
    found: dict[int | None, Any] = {}
    for start in range(0, len(item_ids), _IDS_A_STATEMENT):
        found.update(db.execute(select(key, content).where(key.in_(item_ids[start : start + _IDS_A_STATEMENT]))).all())
    if project.kind != Kind.TABLE:
        return [found[item_id] for item_id in item_ids]
    columns = feature_columns(db, project)
    return [{column: cell_of(found[item_id], column) for column in columns} for item_id in item_ids]
