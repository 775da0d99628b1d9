"""What tells one paper from another: a record's DOI, PMID and title in normal form, and the rule that compares them."""

import html
import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import unquote

from askwell.formats.paper_fields import PaperFields, values_in

MAX_YEARS_APART = 1  # a paper is often online in the year before its issue
_MIN_TITLE_WORDS = 3  # that are not generic
_MIN_IDEOGRAPHS = 8  # in a script with no spaces
_MAX_FIELD = 1000  # characters that are looked at, which bounds the time of every pattern here
_OPENING = 300  # characters of an abstract

_DOI = re.compile(r"(?<![\d.])10\.\d{4,9}(?:\.\d+)*/\S+")
_DOI_ADDRESS = re.compile(r"doi[.-]org[^/\s]*/([^\s?#]+)")  # also behind a library's proxy
_PMID = re.compile(r"(?:pmid:?\s*)?0*([1-9]\d{0,8})(?:\.0)?", re.IGNORECASE)  # pandas writes 123 as 123.0
_PMID_ADDRESS = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d")
_NUMBER = re.compile(r"\d+(?:[,.\s]\d{3}\b)?")  # a spreadsheet can write page 1200 as 1,200
_MARKUP = re.compile(r"</?(?:\w+:)?(?:i|b|u|em|strong|su[bp]|inf|scp?|span|italic|bold|p|br)\b[^<>]*>|\\[a-z]+(?=\{)")
# What databases add in brackets at the end. "[Part 2]" and "[Erratum]" are not among it.
_NOTE = re.compile(
    r"(?<=\S)\s*\[(?:review|\d+ refs|see comments?|(?:article )?in \w+|\w+(?:ish|ese|ian)|german|french|dutch|korean"
    r"|(?:[^\s\[\]]+ ){3,}[^\s\[\]]+)\][\s.]*$"  # or the title in its own language
)
_NOT_A_WORD = re.compile(r"[^\w+#]+|_")  # C, C++ and C# are three subjects
_ASCII_SPACES = bytes(code if chr(code).isalnum() or chr(code) in "+#" else 32 for code in range(256))
_IDEOGRAPH = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_LETTERS = {
    **dict.fromkeys(range(0x300, 0x370)),  # accents
    **{code: unicodedata.name(chr(code)).split()[-1].lower() for code in range(ord("α"), ord("ω") + 1)},
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "λ": "lambda"}),
}
_GENERIC_WORDS = frozenset(
    re.split(
        r"\s+",
        "a abstract abstracts al an and announcement announcements annual article author authors available back board"
        " book books brief by call case chair chairs chief comment commentary comments committee conference contents"
        " correction corrections correspondence corrigendum cover discussion editor editorial editors errata erratum"
        " et for foreword from front general guest highlights in index information introduction invited issue keynote"
        " letter letters matter meeting message news no not note notes notice obituary of on oral page paper papers"
        " poster preface presentations proceedings program re rejoinder replies reply report reports respond response"
        " retracted retraction review reviewers reviews s section session special summary table the this title to"
        " untitled welcome workshop",
    )
)


class Reason(StrEnum):
    IDENTICAL = "identical"  # in every cell
    DOI = "doi"
    PMID = "pmid"
    TITLE = "title"
    TEXT = "text"  # the same title and abstract, to the letter
    INDIRECT = "indirect"  # through a record whose file has been removed


class PaperKeys(NamedTuple):
    """Of one record. What it lacks is empty, or 0."""

    doi: str
    pmid: str
    title: str
    title_key: str  # the title if it can identify a paper. A generic one needs the abstract too
    year: int
    first_page: int
    opening: str  # of the abstract
    text_digest: bytes


def normal_doi(value: str) -> str:
    text = value[:_MAX_FIELD].lower()
    if address := _DOI_ADDRESS.search(text):
        text = address[1]
    elif "://" in text or text.endswith("[pii]"):  # a publisher's address goes on after the DOI
        return ""
    found = _DOI.search(html.unescape(unquote(text)).replace("\\_", "_"))
    doi = found[0].rstrip(".,;/'\"}") if found else ""
    return doi[:-1] if doi.endswith((")", "]")) and not {"(", "["} & set(doi) else doi


def _words(text: str) -> list[str]:
    """Without case, accents, punctuation or markup."""
    text = html.unescape(text[:_MAX_FIELD]).lower()
    if "<" in text or "\\" in text:
        text = _MARKUP.sub("", text)
    while "[" in text and (shorter := _NOTE.sub("", text)) != text:
        text = shorter
    if text.isascii():  # several times as fast
        return text.encode().translate(_ASCII_SPACES).decode().split()
    return _NOT_A_WORD.sub(" ", unicodedata.normalize("NFKD", text).casefold().translate(_LETTERS)).split()


def _identifies(words: list[str], title: str) -> bool:
    return len(set(words) - _GENERIC_WORDS) >= _MIN_TITLE_WORDS or len(_IDEOGRAPH.findall(title)) >= _MIN_IDEOGRAPHS


def _doi(fields: PaperFields, cells: dict[str, Any]) -> str:
    return next(filter(None, map(normal_doi, fields.every_value(cells, "doi"))), "")


def _pmid(fields: PaperFields, cells: dict[str, Any]) -> str:
    given = fields.values(cells, "pmid")
    if fields.is_ris and re.search("(?i)pubmed|medline|nlm", f"{cells.get('DB')} {cells.get('DP')}"):
        given = given + values_in(cells.get("AN"))  # each database has its own accession numbers
    if found := given and _PMID.fullmatch(given[0]):
        return found[1]
    address = _PMID_ADDRESS.search(" ".join(given + fields.every_value(cells, "url")))
    return address[1] if address else ""


def _year(fields: PaperFields, cells: dict[str, Any]) -> int:
    found = _YEAR.search(fields.first(cells, "year"))
    return int(found[0]) if found else 0


def _first_page(fields: PaperFields, cells: dict[str, Any]) -> int:
    found = _NUMBER.search(fields.first(cells, "pages")[:_MAX_FIELD])
    return int("".join(filter(str.isdecimal, found[0]))) if found else 0


def keys_of(fields: PaperFields, cells: dict[str, Any], text_digest: bytes) -> PaperKeys:
    words = _words(fields.first(cells, "title"))
    title = title_key = "".join(words)
    opening = fields.first(cells, "abstract")[:_OPENING]
    if title and not _identifies(words, title):
        more = _words(opening)
        title_key = f"{title} {''.join(more)}" if _identifies(more, opening) else ""
    doi, pmid, year = _doi(fields, cells), _pmid(fields, cells), _year(fields, cells)
    return PaperKeys(doi, pmid, title, title_key, year, _first_page(fields, cells), opening, text_digest)


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


def _other_abstracts(one: PaperKeys, other: PaperKeys) -> bool:
    """Whether their openings share under half of their longer words."""
    first, second = ({word for word in _words(keys.opening) if len(word) > 3} for keys in (one, other))
    return 2 * len(first & second) < min(len(first), len(second))


def are_different(one: PaperKeys, other: PaperKeys) -> bool:
    """Whether something shows that these are two papers, whatever else they share."""
    if _differ(one.doi, other.doi):
        return True
    if one.pmid and one.pmid == other.pmid:
        return False
    if one.doi and other.doi:  # all the abstracts of a conference can have the DOI of their supplement
        apart = _differ(one.first_page, other.first_page) or _differ(one.pmid, other.pmid)
        return apart and _differ(one.title, other.title)
    if _differ(one.pmid, other.pmid):
        return True
    if one.year and other.year:
        return abs(one.year - other.year) > MAX_YEARS_APART
    return _other_abstracts(one, other)


def shared_keys(keys: PaperKeys) -> list[tuple[Reason, str | bytes]]:
    """What another record of the paper can have too, the surest first."""
    every: list[tuple[Reason, str | bytes]] = [
        (Reason.DOI, keys.doi),
        (Reason.PMID, keys.pmid),
        (Reason.TITLE, keys.title_key),
        (Reason.TEXT, keys.text_digest),
    ]
    return [key for key in every if key[1]]


def reason_for(keys: PaperKeys, others: Iterable[PaperKeys]) -> Reason:
    theirs = {key for other in others for key in shared_keys(other)}
    return next((key[0] for key in shared_keys(keys) if key in theirs), Reason.INDIRECT)
