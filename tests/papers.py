"""One made-up paper, as four databases export it."""

from tests.harness import as_csv

TITLE = "Scale in électric kettles: a β-test of two descalers"
ABSTRACT = "We boiled two kettles for a month and found that scale slowed each of them by a tenth."
OTHER_ABSTRACT = "Teapots of clay stayed warm longer than those of glass, whatever their colour."
DOI = "10.1000/kettle(19)7"


def ris(*records):
    """Each record is a dict of tags. A list repeats its tag."""
    lines = []
    for record in records:
        for tag, values in ({"TY": "JOUR"} | record).items():
            lines += [f"{tag}  - {value}" for value in (values if isinstance(values, list) else [values]) if value]
        lines += ["ER  - ", ""]
    return "\n".join(lines)


def others(count):
    return [{"TI": f"Teapot warmth, trial {at}", "AB": OTHER_ABSTRACT, "DO": f"10.1000/pot{at}"} for at in range(count)]


EMBASE = {
    "AU": ["Ahlberg, K.", "Bose, R."],
    "TI": TITLE,
    "AB": ABSTRACT,
    "PY": "2019",
    "DO": DOI,
    "KW": ["scale", "kettle; electric"],
    "N1": "Cited by 3",
    "ZZ": "A tag of this database alone",
}
PUBMED = f"""PMID- 31000001
VI  - 12
IP  - 3
DP  - 2019 Mar
TI  - [Scale in electric kettles: a beta-test of two descalers].
PG  - 101-9
LID - S0140-6736(19)7 [pii]
LID - {DOI} [doi]
AB  - BACKGROUND: We boiled two kettles for a month and found that scale
      slowed each of them by a tenth.
FAU - Ahlberg, Karin
AU  - Ahlberg K
FAU - Bose, Rahul
AU  - Bose R
JT  - Journal of Kettles
MH  - Limescale
"""
SCOPUS_COLUMNS = ("Authors", "Title", "Year", "Source title", "Page start", "Page end", "DOI", "Abstract", "PubMed ID")
SCOPUS_ROW = ("Ahlberg K.; Bose R.", TITLE.title(), 2019, "J. Kettles", 101, 109, "", f"{ABSTRACT} © 2019", 31000001)
SCOPUS = as_csv([SCOPUS_ROW], SCOPUS_COLUMNS)
WEB_OF_SCIENCE = f"PT\tAU\tTI\tAB\tPY\tDI\nJ\tAhlberg, K; Bose, R\t{TITLE.upper()}\t{ABSTRACT}\t2020\t\n"
