"""Which of a file's columns, beside the text's, annotators may be shown: none that would tell them the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.errors import Invalid
from askwell.formats.columns import as_text, find_column, other_than, with_paths
from askwell.items.service import imports_in
from askwell.items.tables import Import, ImportState, SourceRow, Use
from askwell.kinds import Kind
from askwell.projects.tables import Project
from askwell.text import fold

_SAMPLE_ROWS = 100  # rows are stored in the order of their digests, so the first ones are a random sample
_ROWS_FOR_A_MATCH = 10  # in fewer, a column can go with the label by chance


@dataclass(frozen=True)
class _FileColumns:
    others: list[str]
    filled: set[str]  # folded, like the next
    answers: set[str]


_by_import: dict[int, tuple[object, _FileColumns]] = {}


def _match_one_to_one(cells: Sequence[str], labels: Sequence[object]) -> bool:
    pairs = [(cell, label) for cell, label in zip(cells, labels, strict=True) if cell and label]
    kinds = len(set(pairs))
    enough = kinds > 1 and len(pairs) >= max(_ROWS_FOR_A_MATCH, 2 * kinds)
    return enough and kinds == len({cell for cell, _ in pairs}) == len({label for _, label in pairs})


def _answer_columns(project: Project, run: Import, columns: dict[str, list[str]], given: list[Any]) -> set[str]:
    """Goes by the cells too: a pool's label column is only a guess, and a file can hold its labels twice."""
    names = {fold(label.name) for label in project.labels}
    headers = {"label", "labels", *names}
    values = set(filter(None, columns.get(run.label_column or "", ())))
    if run.label_column and (run.use != Use.POOL or len(values) == len(names)):
        headers.add(fold(run.label_column))

    def holds_labels(column: str, cells: list[str]) -> bool:
        named = headers.intersection([fold(column), *fold(column).split(".")])
        first_names = (fold(cell[:200].partition(";")[0]) for cell in cells)  # of several that are joined
        return bool(named) or 2 * sum(name in names for name in first_names) > sum(map(bool, cells))

    plain = {column for column, cells in columns.items() if holds_labels(column, cells)}
    labellings = [given, *(columns[column] for column in plain)]
    coded = {column for column, cells in columns.items() if any(_match_one_to_one(cells, one) for one in labellings)}
    by_a_machine = set(columns).difference(other_than([*columns], [run.suggestion_column, run.confidence_column]))
    return set(map(fold, plain | coded | by_a_machine))


def _read_columns(db: Session, project: Project, run: Import) -> _FileColumns:
    sampled = select(SourceRow.cells, SourceRow.label_ids).where(SourceRow.import_id == run.id)
    rows = db.execute(sampled.where(SourceRow.item_id.is_not(None)).order_by(SourceRow.id).limit(_SAMPLE_ROWS)).all()
    sample = [with_paths(row.cells) for row in rows]
    nested = {column for cells in sample for column, value in cells.items() if isinstance(value, dict | list)}
    names = dict.fromkeys([*run.columns, *(column for cells in sample for column in cells)])
    columns = {
        column: [as_text(cells.get(column)) for cells in sample]
        for column in names
        if column not in nested and column not in run.text_columns
    }
    filled = {fold(column) for column, cells in columns.items() if any(cells)}
    return _FileColumns(list(columns), filled, _answer_columns(project, run, columns, [row.label_ids for row in rows]))


def _columns_of(db: Session, project: Project, run: Import) -> _FileColumns:
    """A finished import never changes, so its rows are read again only when the labels have changed."""
    version = (project.created_at, project.random_seed, project.labels_revision)
    cached_version, columns = _by_import.get(run.id, (None, None))
    if columns is None or cached_version != version:
        columns = _read_columns(db, project, run)
        _by_import[run.id] = (version, columns)
    return columns


@dataclass(frozen=True)
class OtherColumns:
    """The columns of a project's files that are not its text, as the first file that has each spells it."""

    safe: list[str]
    answers: list[str]
    in_every_file: list[str]  # of the safe ones. Test files do not count, as nobody is asked about their items


def other_columns(db: Session, project: Project) -> OtherColumns:
    runs = imports_in(db, project.id, ImportState.DONE) if project.kind == Kind.TEXT else ()
    files = [_columns_of(db, project, run) for run in runs]
    spelt: dict[str, str] = {}
    for column in (column for file in files for column in file.others):
        spelt.setdefault(fold(column), column)
    answers = set[str]().union(*(file.answers for file in files))
    everywhere = set(spelt).intersection(
        *(file.filled for run, file in zip(runs, files, strict=True) if run.use != Use.TEST)
    )
    return OtherColumns(
        safe=[column for folded, column in spelt.items() if folded not in answers],
        answers=[column for folded, column in spelt.items() if folded in answers],
        in_every_file=[column for folded, column in spelt.items() if folded in everywhere - answers],
    )


def resolve_shown_columns(db: Session, project: Project, names: Sequence[str]) -> list[str]:
    """The columns as the files spell them. Those named before there is a file are checked whenever they are shown."""
    if names and project.kind != Kind.TEXT:
        raise Invalid("wrong_kind", "Only text projects have shown_columns.")
    if not (names and project.item_count):
        return list(names)
    others = other_columns(db, project)
    if not (known := [*others.safe, *others.answers]):
        raise Invalid("unknown_column", "The project's files have no column beside the text.")
    columns = list(dict.fromkeys(find_column(known, name) for name in names))
    if telling := next((column for column in columns if column in others.answers), None):
        raise Invalid("label_column", f"The column {telling!r} holds labels, so it would tell annotators the answer.")
    return columns
