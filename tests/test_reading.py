"""Files as people save them, through `askwell preview --json`."""

import gzip
import io
import json
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from askwell.errors import AskwellError
from askwell.formats import json_files, source
from tests.harness import Installation, as_csv
from tests.pictures import as_zip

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


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(columns, **features):
    table, content = pa.table(columns), io.BytesIO()
    pq.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), content
    )
    return content.getvalue()


def lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def annotation(*choices, question="mood", **more):
    return {
        "result": [{"type": "choices", "from_name": question, "to_name": "t", "value": {"choices": choices}}]
    } | more


TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
TASKS = [{"id": 1, "data": {"avis": text, "label": "old"}, "annotations": [annotation(label)]} for text, label in ROWS]
CLASS_LABEL = {"_type": "ClassLabel", "names": ["bad", "good"]}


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
    "one-after-another.json": "".join(json.dumps(one, indent=2) for one in OBJECTS),
    "lines.json": lines(OBJECTS),
    "fenced.json": f"```json\n{json.dumps(OBJECTS, indent=2)}\n```",
    "commented.json": f"// exported [today]\n{json.dumps(OBJECTS)}",
    "fenced.jsonl": f"```\n# exported today\n{lines(OBJECTS)}```\n",
    "wrapped.json": json.dumps({"version": 2, "rows": OBJECTS}),
    "nested.jsonl": lines({"id": f"r{n}", "data": one} for n, one in enumerate(OBJECTS)),
    "pandas-columns.json": json.dumps({"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))}),
    "pandas-index.json": json.dumps(dict(enumerate(OBJECTS))),
    "pandas-split.json": json.dumps({"columns": ["text", "label"], "index": [0, 1, 2, 3], "data": ROWS}),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "spellings.csv": as_csv([*ROWS[:2], (TEXTS[2], " GOOD"), (TEXTS[3], "Bad ")]),
    "packed.csv.gz": gzip.compress(CLEAN.encode("utf-16")),
    "plain.xlsx": workbook(a=[("text", "label"), *ROWS]),
    "headerless.xlsx": workbook(empty=[], a=ROWS),
    "titled.xlsx": workbook(
        notes=[["Read me"], ["First."]], a=[["Reviews"], [], *([None, *row] for row in [("Text", "Label"), *ROWS])]
    ),
    "plain.parquet": parquet({"text": TEXTS, "label": LABELS, "at": pa.array([1, 2, 3, 4], pa.timestamp("ns"))}),
    "hugging-face.parquet": parquet({"text": TEXTS, "mood": [1, 0, 1, 0]}, mood=CLASS_LABEL),
    "label-studio.json": json.dumps(TASKS),
    "label-studio.csv": as_csv(
        [(1, n, text, label) for n, (text, label) in enumerate(ROWS)], ("annotator", "id", "avis", "mood")
    ),
    "doccano.zip": as_zip(
        {"all.jsonl": lines({"id": 1, "text": text, "label": [label], "Comments": []} for text, label in ROWS)}
    ),
    "prodigy.jsonl": lines(
        {"text": text, "options": [], "accept": [label], "answer": "accept"} for text, label in ROWS
    ),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_it_reads_like_the_clean_file(read, name):
    assert read(SAME_ROWS[name], name=name) == ROWS


def test_a_table_row_with_no_values_is_left_out(tmp_path):
    (tmp_path / "plants.csv").write_text("height,leaves,label\n-,-,\n3,4,fern\n5,NA,reed\n")
    printed = Installation(tmp_path).output("preview", tmp_path / "plants.csv", "--json", "--kind", "table")
    assert [json.loads(line)["fields"]["height"] for line in printed.splitlines()] == ["3", "5"]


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
    ("encoding", "lines"),
    [
        ("cp1251", ["Посылка пришла поздно и была повреждена", "Спасибо, всё работает отлично"]),
        ("cp1252", ["Le colis est arrivé en retard et abîmé", "Merci, tout fonctionne très bien chez moi"]),
        ("cp1254", ["Paket geç geldi ve hasarlıydı", "Teşekkürler, her şey olduğu gibi çalışıyor"]),
    ],
)
def test_windows_encodings_are_told_apart(read, encoding, lines):
    assert read("\n".join(lines).encode(encoding), name="a.txt") == [(line, None) for line in lines]


def test_a_file_is_read_in_blocks_as_it_would_be_whole(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(json_files, "_READ", 7)
    assert read(as_csv([("Plain row", "good")] * 1000 + ROWS).encode("cp1252"))[-4:] == ROWS
    assert read(json.dumps(OBJECTS * 100, ensure_ascii=False), name="a.json") == ROWS * 100


def test_a_spreadsheet_s_cells_read_as_they_are_shown(read):
    content = workbook(a=[("text", "label"), (7, 1), (1.5, True), (date(2026, 1, 2), 0.1 + 0.2), ("007", "NA")], b=ROWS)
    assert read(content, "--sheet", "A", name="a.xlsx") == [
        ("7", "1"),
        ("1.5", "TRUE"),
        ("2026-01-02", "0.3"),
        ("007", "NA"),
    ]
    assert read(content, "--sheet", "2", name="a.xlsx") == ROWS


def test_only_what_people_chose_in_label_studio_is_a_label(read):
    given = [
        [annotation("a", was_cancelled=True)],
        [annotation("a"), annotation("b"), annotation("b")],
        [annotation("a"), annotation("b")],
        [annotation("a"), annotation("a"), annotation("b", ground_truth=True)],
        [annotation("a", "b")],
        [],
    ]
    tasks = [
        {"data": {"t": f"Task {n}"}, "annotations": one, "predictions": [annotation("c")]}
        for n, one in enumerate(given)
    ]
    assert [label for _, label in read(json.dumps(tasks), name="a.json")] == [None, "b", None, "b", ["a", "b"], None]


def test_only_what_was_accepted_in_prodigy_is_a_label(read):
    rows = [{"text": answer, "label": "SPAM", "answer": answer} for answer in ("accept", "reject", "ignore")]
    rows.append({"text": "By number", "options": [{"id": 0, "text": "HAM"}], "accept": [0], "answer": "accept"})
    assert [label for _, label in read(lines(rows), name="a.jsonl")] == ["SPAM", None, None, "HAM"]


def test_several_labels_and_none(read):
    expected = [("One", ["bad", "good"]), ("Two", None), ("Three", "good")]
    assert read("__label__bad __label__good One\nTwo\nThree __label__good\n", name="a.txt") == expected
    columns = {"text": ["One", "Two", "Three"], "labels": [[0, 1], [-1], [1]]}
    assert read(parquet(columns, labels={"_type": "List", "feature": CLASS_LABEL}), name="a.parquet") == expected
    assert read(
        lines([{"text": "Spans", "label": [[0, 2, "NAME"]]}, {"text": "Whole", "label": 1.0}]), name="a.jsonl"
    ) == [("Spans", None), ("Whole", "1")]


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
        ("a.xlsx", b"PK\3\4", [], "not a spreadsheet"),
        ("a.xlsx", workbook(one=ROWS, two=ROWS), [], "which sheet to read. Give one of 'one', 'two'"),
        ("a.zip", as_zip({"ann.jsonl": "", "bob.jsonl": ""}), [], "'ann.jsonl', 'bob.jsonl'"),
        ("a.parquet", CLEAN, [], "not a Parquet file"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], [], "cut short"),
        ("a.pdf", CLEAN, [], "does not read .pdf"),
        ("a.json", json.dumps(OBJECTS)[:-1], [], "cut short"),
        ("a.json", json.dumps({"train": OBJECTS, "test": OBJECTS}), [], "'train', 'test'"),
        ("a.jsonl", "{broken\n", [], "Row 1: It is not valid JSON"),
        ("a.json", "[" * 100_000, [], "not valid JSON"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value)[:20],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, options, named):
    with pytest.raises(AskwellError, match=named):
        read(content, *options, name=name)
