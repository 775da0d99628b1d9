"""A project's papers as RIS records: one for each paper, with its label in a note."""

import re
from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from askwell.db import count
from askwell.errors import Invalid
from askwell.exports.choice import Rows, Selection
from askwell.formats.paper_fields import values_in
from askwell.formats.writers.ris import Tags
from askwell.items.tables import Import, Item, SourceRow, Use
from askwell.papers.records import PaperRecord, among_papers, fullest, in_files, records_by_item
from askwell.projects.tables import Project

LABEL_NOTE = "Askwell label: "
STATUS_NOTE = "Askwell status: "
_ONE_VALUE = {
    "TI": "title",
    "AB": "abstract",
    "T2": "journal",
    "VL": "volume",
    "IS": "issue",
    "SN": "issn",
    "LA": "language",
    "PB": "publisher",
    "UR": "url",
}
_TYPES = {"conference": "CONF", "proceedings": "CONF", "chapter": "CHAP", "thesis": "THES", "book": "BOOK"}
_PAGES = re.compile(r"(\w+)\s*[-–]+\s*(\w+)")


def _type_of(record: PaperRecord) -> str:
    given = record.first("type").lower()
    return next((code for word, code in _TYPES.items() if word in given and "review" not in given), "JOUR")


def _split(values: list[str]) -> list[str]:
    """A table has all authors, or all keywords, in one cell."""
    return [part.strip() for value in values for part in value.split(";") if part.strip()]


def _mapped(record: PaperRecord) -> dict[str, list[str]]:
    """A record of PubMed, Web of Science or a table, in the tags of RIS."""
    fields, cells, keys = record.fields, record.cells, record.keys
    pages = _PAGES.fullmatch(record.first("pages"))
    first_page, last_page = pages.groups() if pages else (record.first("pages"), record.first("end_page"))
    tags = {
        "TY": [_type_of(record)],
        "AU": _split(fields.values(cells, "authors")),
        **{tag: [record.first(field)] for tag, field in _ONE_VALUE.items()},
        "PY": [str(keys.year or "")],
        "SP": [first_page],
        "EP": [last_page],
        "DO": [keys.doi],
        "KW": _split(fields.every_value(cells, "keywords")),
        "AD": fields.values(cells, "address"),
    }
    if keys.pmid:  # as reference managers store one
        tags |= {"AN": [keys.pmid], "DB": ["PubMed"]}
    return {tag: values for tag, values in tags.items() if any(values)}


def _notes(project: Project, item: Any) -> list[str]:
    names = project.names_of(item.label_ids) or []
    return [LABEL_NOTE + name for name in names] or [STATUS_NOTE + item.status]


def _reference(project: Project, item: Any, records: list[PaperRecord]) -> Tags:
    """A record that came as RIS goes first, as it loses nothing. The others supply an abstract or a DOI it lacks."""
    record = fullest([one for one in records if one.fields.is_ris] or records)
    if record.fields.is_ris:
        tags = {tag: values_in(cell) for tag, cell in record.cells.items()}
        tags["TY"] = tags.get("TY") or ["GEN"]
    else:
        tags = _mapped(record)
    if not record.first("abstract") and (abstract := fullest(records).first("abstract")):
        tags["AB"] = [abstract]
    if len(records) > 1 and not record.keys.doi:
        tags["DO"] = tags.get("DO") or [one.keys.doi for one in records if one.keys.doi][:1]
    earlier = [note for note in tags.get("N1", ()) if not note.startswith((LABEL_NOTE, STATUS_NOTE))]
    return tags | {"N1": earlier + _notes(project, item)}


def _chosen(selection: Selection) -> tuple[dict[int, Import], list[ColumnElement[bool]]]:
    if not (files := among_papers(selection.files.values())):
        raise Invalid("no_papers", "RIS is for records of papers, and no file here has those. Use jsonl or csv.")
    every = [Item.project_id == selection.project.id, Item.use != Use.TEST]
    return files, every if selection.rows == Rows.ALL else selection.items


def count_references(db: Session, selection: Selection) -> int:
    files, items = _chosen(selection)
    return count(db, Item, *items, select(SourceRow.id).where(in_files(files)).exists())


def references_of(db: Session, selection: Selection) -> Iterator[Tags]:
    files, items = _chosen(selection)
    return (_reference(selection.project, item, records) for item, records in records_by_item(db, files, *items))
