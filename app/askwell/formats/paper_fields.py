"""Whether a file holds records of papers, and where each database keeps a record's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from askwell.formats.columns import as_text, cell_of, words_in

# A field's tags or columns, likeliest first. The reader of tagged files adds `title` and `abstract`.
_RIS = {
    "doi": ("DO", "DI", "M3", "L3", "UR"),
    "year": ("PY", "Y1", "DA"),
    "pmid": ("PM",),
    "authors": ("AU", "A1"),
    "journal": ("T2", "JF", "JO", "JA"),
    "pages": ("SP",),
    "url": ("UR", "L2"),
}
_PUBMED = {
    "doi": ("AID", "LID"),
    "year": ("DP", "DEP"),
    "pmid": ("PMID",),
    "type": ("PT",),
    "authors": ("FAU", "AU", "CN"),
    "journal": ("JT", "TA"),
    "volume": ("VI",),
    "issue": ("IP",),
    "pages": ("PG",),
    "keywords": ("OT", "MH"),
    "issn": ("IS",),
    "language": ("LA",),
    "address": ("AD",),
    "publisher": ("PB",),
}
_WEB_OF_SCIENCE = {
    "doi": ("DI",),
    "year": ("PY", "EA"),
    "pmid": ("PM",),
    "type": ("DT",),
    "authors": ("AF", "AU"),
    "journal": ("SO",),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("BP",),
    "end_page": ("EP",),
    "keywords": ("DE", "ID"),
    "issn": ("SN", "EI"),
    "language": ("LA",),
    "address": ("C1",),
    "publisher": ("PU",),
}
# As Scopus, Web of Science, PubMed, IEEE Xplore, Embase, Zotero, Rayyan and ASReview name a table's columns.
_NAMES = {
    "title": ("title", "article title", "document title", "primary title", "item title", "paper title"),
    "abstract": ("abstract", "abstract note", "notes abstract"),
    "doi": ("doi", "item doi", "doi link", "doi url"),
    "year": ("year", "publication year", "pub year", "year of publication", "publication date", "date"),
    "pmid": ("pmid", "pubmed id", "pub med id", "medline pmid"),
    "type": ("document type", "publication type", "item type", "type of reference"),
    "authors": ("authors", "author", "author names", "author full names"),
    "journal": ("journal", "source title", "publication title", "journal book", "journal name"),
    "volume": ("volume",),
    "issue": ("issue",),
    "pages": ("page start", "start page", "first page", "pages"),
    "end_page": ("page end", "end page", "last page"),
    "keywords": ("keywords", "author keywords", "index keywords", "keywords plus"),
    "issn": ("issn", "isbn"),
    "language": ("language", "language of original document"),
    "address": ("affiliations", "addresses"),
    "publisher": ("publisher",),
    "url": ("url", "link"),
}
_ONLY_PAPERS_HAVE = ("abstract", "doi", "pmid", "journal")  # issues, books and songs have titles, authors and years too


@dataclass(frozen=True)
class PaperFields:
    """How the rows of one file are read as records of papers."""

    columns: Mapping[str, Sequence[str]]  # by field
    text_columns: Sequence[str]
    is_ris: bool = False

    def values(self, cells: dict[str, Any], field: str) -> list[str]:
        """What the first of the field's columns that is filled holds. A repeated tag gives several values."""
        for column in self.columns.get(field, ()):
            if found := values_in(cells.get(column)):
                return found
        return []

    def every_value(self, cells: dict[str, Any], field: str) -> list[str]:
        return [value for column in self.columns.get(field, ()) for value in values_in(cells.get(column))]

    def first(self, cells: dict[str, Any], field: str) -> str:
        found = self.values(cells, field)
        return found[0] if found else ""

    def text(self, cells: dict[str, Any]) -> str:
        """The text that the record's own item would have."""
        return "\n".join(part for column in self.text_columns if (part := as_text(cell_of(cells, column))))

    @property
    def text_has_abstract(self) -> bool:
        return any(column in self.text_columns for column in self.columns.get("abstract", ()))


def values_in(cell: Any) -> list[str]:
    if not cell:
        return []
    if isinstance(cell, list):
        return [text for value in cell if (text := as_text(value))]
    return [text] if (text := as_text(cell)) else []


def _tagged(columns: Sequence[str]) -> dict[str, tuple[str, ...]] | None:
    if "TY" in columns:
        return _RIS | {"title": ("title", "TI", "T1"), "abstract": ("abstract", "AB", "N2")}
    if "TI" in columns and ("PMID" in columns or "PT" in columns):
        tags = _PUBMED if "PMID" in columns else _WEB_OF_SCIENCE
        return tags | {"title": ("title", "TI"), "abstract": ("abstract", "AB")}
    return None


def _named(columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    by_words = {" ".join(words_in(column)): column for column in reversed(columns)}
    found = {field: tuple(by_words[name] for name in names if name in by_words) for field, names in _NAMES.items()}
    return {field: named for field, named in found.items() if named}


def title_and_abstract(columns: Sequence[str]) -> list[str]:
    """The columns of a paper's whole text, as far as the file has them. Empty unless it is bibliographic."""
    fields = _tagged(columns) or _named(columns)
    parts = ([column for column in fields.get(part, ()) if column in columns] for part in ("title", "abstract"))
    found = [part[0] for part in parts if part]
    return found if paper_fields(columns, found) else []


def paper_fields(columns: Sequence[str], text_columns: Sequence[str]) -> PaperFields | None:
    """None unless the file is bibliographic and an item is a whole paper: a sentence quoted from one is not."""
    fields = _tagged(columns) or _named(columns)
    main = {*fields.get("title", ()), *fields.get("abstract", ())}
    if main.isdisjoint(text_columns) or not {*main, *fields.get("keywords", ()), "KW"}.issuperset(text_columns):
        return None
    if sum(field in fields for field in ("title", *_ONLY_PAPERS_HAVE)) < 2:
        return None
    return PaperFields(fields, text_columns, is_ris="TY" in columns)
