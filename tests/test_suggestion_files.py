"""Reading a machine's suggestions from a file."""

import pytest

from askwell.errors import Invalid
from askwell.formats.preview import preview
from askwell.formats.reading import read_file
from askwell.formats.records import Options
from askwell.kinds import Kind


def read(folder, content, name="file.csv", **options):
    (folder / name).write_text(content)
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
