"""Files as people save them, through `askwell preview --json`."""

import json

import pytest

from askwell.errors import AskwellError
from tests.harness import Installation, as_csv

ROWS = [
    ("The café was “lovely”, and cheap.", "good"),
    ('She said "never again"; I agree.', "bad"),
    ("Crème brûlée | très bien", "good"),
    ("Slow service, cold soup", "bad"),
]
CLEAN = as_csv(ROWS)
BODY = CLEAN.partition("\r\n")[2]


def separated(separator):
    return "".join(f'"{text.replace(chr(34), chr(34) * 2)}"{separator}{label}\n' for text, label in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, *options, name="items.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        printed = Installation(tmp_path).output("preview", tmp_path / name, "--json", *options)
        return [(record["text"], record["label"]) for record in map(json.loads, printed.splitlines())]

    return read


SAME_ROWS = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\r\n", "\r"),
    "mixed-ends.CSV": CLEAN.replace("\r\n", "\n", 2),
    "semicolons.csv": "text;label\n" + separated(";"),
    "hint.csv": "sep=;\ntext;label\n" + separated(";"),
    "bars.csv": "text|label\n" + separated("|"),
    "spaces.csv": "text, label\n" + separated(" , "),
    "quoted.tsv": "text\tlabel\n" + separated("\t"),
    "bare.txt": "".join(f"{text}\t{label}\n" for text, label in ROWS),
    "title.csv": "Reviews\nExported,2026-01-05\n\n" + CLEAN,
    "padded-title.csv": "Our reviews,\n,\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\r\n", "\r\n,\r\n\r\n"),
    "capitals.csv": " TEXT ,Label\n" + BODY,
    "other-names.csv": "Avis,Note\n" + BODY,
    "padded-names.csv": " Avis , Note \n" + BODY,
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "headerless.csv": BODY,
    "trailing-separator.csv": CLEAN.replace("\r\n", ",\r\n"),
    "more-columns.csv": as_csv([(n, label, text) for n, (text, label) in enumerate(ROWS)], ("", "class", "sentence")),
    "objects.jsonl": "\n\n".join(json.dumps({"Label": label, "text": text}) for text, label in ROWS),
    "objects.txt": "\n".join(json.dumps({"text": text, "label": [label]}) for text, label in ROWS),
    "array.json": json.dumps([{"text": text, "label": label} for text, label in ROWS], indent=2),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_it_reads_like_the_clean_file(read, name):
    assert read(SAME_ROWS[name], name=name) == ROWS


def test_texts_that_look_like_something_else_stay_as_they_are(read):
    texts = ["NA", "null", "None", "007", "1.50", "#1 fan", "'tis so", "two\nlines", "a\x85b\u2028c", "=1+1"]
    assert read(as_csv([(text, "01") for text in texts])) == [(text, "01") for text in texts]


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a", ""), ("a.csv", "text\n"), ("a.csv", "Feedback\n")])
def test_plain_lines_keep_their_commas(read, name, header):
    texts = [
        "Well, I liked it a lot.",
        "No, not for me at all",
        "Fine, fine, fine; go on then",
        "It was short and sweet",
    ]
    assert read(header + "\n".join(texts), name=name) == [(text, None) for text in texts]


def test_quotes_in_a_tab_separated_file_do_not_swallow_rows(read):
    rows = [('"An opening quote', "1"), ("Nothing odd here at all", "0"), ('A closing one"', "1"), ('"Good" film', "0")]
    assert read("".join(f"{text}\t{label}\n" for text, label in rows), name="a.tsv") == rows


@pytest.mark.parametrize("bad", ['"Never closed,good', "One, too many,good", ",good"])
def test_one_bad_row_costs_only_itself(read, bad):
    plain = [(f"Plain row {number}", "good") for number in range(3)]
    found = read(as_csv(plain) + bad + "\n" + BODY)
    assert [row for row in found if not row[0].startswith('"Never')] == plain + ROWS


def test_a_first_quote_far_down_the_file_is_honoured(read):
    assert read(as_csv([(f"Row {number}", "a") for number in range(5000)] + ROWS))[-4:] == ROWS


def test_a_label_that_is_also_a_column_name_does_not_make_a_header(read):
    rows = [
        ("Is it open", "question"),
        ("It is shut now", "comment"),
        ("When then", "question"),
        ("No idea", "comment"),
    ]
    assert read("".join(f"{text},{label}\n" for text, label in rows)) == rows


def test_columns_can_be_named_numbered_and_joined(read):
    content = "subject,story,team\nLate,Where is my parcel,post\n"
    assert read(content, "--text-column", "Subject", "--text-column", "2", "--label-column", "3") == [
        ("Late\nWhere is my parcel", "post")
    ]


def test_the_encoding_and_the_header_can_be_said(read):
    assert read("Řeka\nŽár".encode("cp1250"), "--encoding", "cp1250", "--no-header") == [("Řeka", None), ("Žár", None)]
    assert read("Two words\nOne", "--header", name="a.txt") == [("One", None)]


@pytest.mark.parametrize(
    ("name", "content", "options", "named"),
    [
        ("a.csv", "", [], "no rows"),
        ("a.csv", "text,label\n", [], "no rows"),
        ("a.csv", "left,right,label\nOne long sentence,Another long one,x\n", [], "'left', 'right'"),
        ("a.csv", CLEAN, ["--text-column", "body"], "'text', 'label'"),
        ("a.csv", CLEAN, ["--encoding", "ascii"], "not a text file in ascii"),
        ("a.csv", CLEAN, ["--encoding", "klingon"], "not an encoding"),
        ("a.csv", bytes(range(256)) * 4, [], "not a text file"),
        ("a.xlsx", b"PK\3\4", [], ".xlsx"),
        ("a.jsonl", "{broken\n", [], "Row 1: It is not valid JSON"),
        ("a.json", "[" * 100_000, [], "not valid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, options, named):
    with pytest.raises(AskwellError, match=named):
        read(content, *options, name=name)
