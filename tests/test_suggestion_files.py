"""Reading a machine's suggestions from a file."""

import json

import pytest

from askwell.errors import Invalid
from askwell.formats.form_preview import preview_for_form
from askwell.formats.preview import preview
from askwell.formats.reading import read_file
from askwell.formats.records import Options
from askwell.kinds import Kind
from tests.harness import Installation


def read(folder, content, name="file.csv", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(folder / name, name=name, options=Options(**options))


def suggested(reading):
    return [(record.suggestion, record.confidence) for record in reading.records()]


@pytest.mark.parametrize(
    ("cells", "confidences", "unread"),
    [
        (["0.85", "0,5", "85%", "1", "0", "", "NA", "0,125"], [0.85, 0.5, 0.85, 1, 0, None, None, 0.125], 0),
        (["85", "1", "99,5", "100", "0.5 %"], [0.85, 0.01, 0.995, 1, 0.005], 0),
        (["0.9", "0.8", "85", "high", "-0.2"], [0.9, 0.8, None, None, None], 3),
        (["5", "4", "1"], [None, None, None], 3),
    ],
)
def test_a_confidence_is_read_on_its_columns_scale(tmp_path, cells, confidences, unread):
    content = "text;gpt;sure\n" + "".join(f"This is text {at};a;{cell}\n" for at, cell in enumerate(cells))
    reading = read(tmp_path, content, suggestion_column="GPT", confidence_column="3")
    assert suggested(reading) == [(("a",), confidence) for confidence in confidences]
    counted = [warning.partition(" is neither")[0] for warning in preview(reading).warnings]
    assert counted == ([f"In {unread} rows, 'sure'"] if unread else [])


def test_an_empty_cell_is_no_suggestion_and_an_empty_list_says_that_none_applies(tmp_path):
    content = 'text,gpt\nThe first,a;b\nThe second,\nThe third,[]\nThe fourth,"[""b"", ""a""]"\n'
    several = read(tmp_path, content, suggestion_column="gpt", multiple=True)
    assert [names for names, _ in suggested(several)] == [("a", "b"), None, (), ("b", "a")]
    single = read(tmp_path, content, suggestion_column="gpt")
    assert [names for names, _ in suggested(single)] == [("a;b",), None, None, None]
    assert any(warning.startswith("In 1 row, 'gpt' has several") for warning in preview(single).warnings)


@pytest.mark.parametrize("multiple", [False, True])
@pytest.mark.parametrize("column", ["label", "text", "gpt"])
def test_the_suggestion_is_never_guessed_to_be_the_text_the_label_or_a_feature(tmp_path, column, multiple):
    content = f"words,{column},sure\n" + "".join(f"This is text {at},{at % 2},{1 - at % 2}\n" for at in range(30))
    options = {"suggestion_column": column, "confidence_column": "sure", "labels": ("0", "1"), "multiple": multiple}
    texts = read(tmp_path, content, **options)
    assert (texts.text_columns, texts.label_column, texts.label_candidates) == (["words"], None, [])
    table = read(tmp_path, content, kind=Kind.TABLE, **options)
    assert (table.fields, table.label_column, table.label_candidates) == (["words"], None, [])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"suggestion_column": "gpt", "label_column": "gpt"}, "same_column"),
        ({"suggestion_column": "gpt", "text_columns": ("gpt",)}, "same_column"),
        ({"suggestion_column": "gpt", "confidence_column": "gpt"}, "same_column"),
        ({"confidence_column": "sure"}, "no_suggestion_column"),
        ({"suggestion_column": "claude"}, "unknown_column"),
    ],
)
def test_columns_that_cannot_be_meant_are_refused(tmp_path, options, code):
    with pytest.raises(Invalid) as refusal:
        read(tmp_path, "text,gpt,sure\nThe first,a,0.5\nThe second,b,0.6\n", **options)
    assert refusal.value.code == code


def test_label_studios_predictions_are_suggestions_and_its_annotations_are_labels(tmp_path):
    def chosen(label, **more):
        return {"result": [{"from_name": "mood", "to_name": "text", "value": {"choices": [label]}}], **more}

    tasks = [
        {"annotations": [chosen("good")], "predictions": [chosen("bad", model_version="v2", score=0.7)]},
        {"predictions": [chosen("good", model_version="v2"), chosen("bad", model_version="v1")]},
        {"predictions": [17]},
    ]
    content = json.dumps([task | {"id": at, "data": {"text": f"Text {at}"}} for at, task in enumerate(tasks)])
    reading = read(tmp_path, content, "tasks.json")
    assert reading.machine.suggestion == "prediction (v2)"
    assert suggested(reading) == [(("bad",), 0.7), (("good",), None), (None, None)]
    assert [record.labels for record in reading.records()] == [("good",), (), ()]
    assert any("several models" in warning for warning in reading.warnings())
    assert suggested(read(tmp_path, content, "tasks.json", suggestion_column="")) == [(None, None)] * 3


@pytest.mark.parametrize(
    ("cell", "proposed"), [("{parity}", ("Suggestion", "Confidence")), ("Open at {at}", (None, None))]
)
def test_the_form_proposes_a_column_that_is_named_as_a_machines_if_it_holds_labels(tmp_path, cell, proposed):
    rows = (f"This is text {at},{cell.format(at=at, parity='ab'[at % 2])},0.{at}\n" for at in range(20))
    (path := tmp_path / "file.csv").write_text("text,Suggestion,Confidence\n" + "".join(rows))
    assert (
        preview_for_form(path, name=path.name, options=None, leave_out_ids=True, afresh=True).layout.machine == proposed
    )


def test_the_preview_command_shows_the_suggestions(tmp_path):
    (path := tmp_path / "file.csv").write_text("text,gpt,sure\nThe first,Yes,85%\nThe second,yes,\nThe third,,1\n")
    command = ("preview", path, "--suggestion-column", "gpt", "--confidence-column", "sure")
    rows = map(json.loads, Installation(tmp_path).output(*command, "--json").splitlines())
    assert [(row["label"], row["suggestion"], row["confidence"]) for row in rows] == [
        (None, "Yes", 0.85),
        (None, "Yes", None),
        (None, None, None),
    ]
    assert "Yes (85%)" in Installation(tmp_path).output(*command)
