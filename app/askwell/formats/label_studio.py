"""What Label Studio exports: tasks as JSON, or a row for each annotation as CSV or short JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from askwell.formats.columns import as_text, cell_of, is_bookkeeping, listed, objects_of, words_in
from askwell.formats.label_cells import names_in
from askwell.formats.sheet import Lack, Problem, Row, Sheet, converted
from askwell.formats.votes import decided, one_or_all

_START_TASKS = 100_000  # in which a label is looked for while a request waits
_MOST_ANNOTATIONS = 1000  # of a task, which are held in memory


def _annotations(task: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """For each annotation, its results that are choices. A skip is no label, and `predictions` are a model's."""
    every = objects_of(task.get("annotations") or task.get("completions"))
    given = [one for one in every if not one.get("was_cancelled")]
    counted = [one for one in given if one.get("ground_truth")] or given
    return [[*filter(_is_choice, objects_of(annotation.get("result")))] for annotation in counted]


def _is_choice(result: dict[str, Any]) -> bool:
    value = result.get("value")
    return isinstance(value, dict) and bool(value.keys() & {"choices", "taxonomy"}) and "start" not in value


def _choices(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return chain.from_iterable(_annotations(task))


class _Predictor(NamedTuple):
    """One model's predictions for one question."""

    question: str
    model_version: str

    @property
    def columns(self) -> tuple[str, str]:
        version = f" ({self.model_version})" if self.model_version else ""
        return f"prediction{version}", f"prediction score{version}"


def _predictions(task: dict[str, Any]) -> dict[_Predictor, tuple[list[str], Any]]:
    """The labels and the score that each model gave. A model's last prediction stands."""
    return {
        _Predictor(as_text(result.get("from_name")), as_text(prediction.get("model_version"))): (
            sorted(names_in(result["value"])),
            result.get("score", prediction.get("score")),
        )
        for prediction in objects_of(task.get("predictions"))
        for result in filter(_is_choice, objects_of(prediction.get("result")))
    }


def _main_predictor(sheet: Sheet) -> tuple[_Predictor | None, list[str]]:
    """The one that predicted most of the first tasks, with a warning if there are others."""
    counts = Counter(predictor for task in sheet.sample for predictor in _predictions(task))
    main = max(counts, key=counts.__getitem__, default=None)
    if main is None or len(counts) == 1:
        return main, []
    return main, [
        f"The file has predictions by several models, or for several questions. Only {listed(main.columns[:1])}, for"
        f" {listed([main.question])}, is read. To bring in others, export a file that has only those."
    ]


def _shared_leaves(results: list[dict[str, Any]]) -> list[str]:
    taxonomies = [paths for result in results if isinstance(paths := result["value"].get("taxonomy"), list)]
    paths = {tuple(map(as_text, path)) for paths in taxonomies for path in paths if isinstance(path, list) and path}
    leaves = sorted(path[-1] for path in paths)
    shared = [leaf for leaf, same in groupby(leaves) if len([*same]) > 1]
    warning = (
        f"A taxonomy's last level is the label, so the branches that end in {listed(shared)} become one. To keep them"
        " apart, give them different names."
    )
    return [warning] if shared else []


def holds_tasks(sheet: Sheet) -> bool:
    answered = {"annotations", "completions", "predictions"}.intersection(sheet.columns)
    return bool(answered) and any(isinstance(row.get("data"), dict) for row in sheet.sample)


def from_tasks(sheet: Sheet, *, start_only: bool, multiple: bool) -> Sheet:
    """A column for each question, as in its own CSV. Where several people answered, most of them decide."""
    taken = {key for task in sheet.sample if isinstance(task.get("data"), dict) for key in task["data"]}

    def column(result: dict[str, Any]) -> str:
        name = as_text(result.get("from_name")) or "label"
        return f"{name} (annotated)" if name in taken else name

    def convert(row: Row) -> Row | Problem:
        if not isinstance(data := row.cells.get("data"), dict):
            return row.problem("It has no `data`, as a Label Studio task does.")
        answers: dict[str, list[Any]] = {}
        for results in _annotations(row.cells):
            for result in results:
                names = sorted(names_in(result["value"]))
                answers.setdefault(column(result), []).append(names if multiple else one_or_all(names))
            for unticked in set(questions).difference(map(column, results)) if multiple else ():
                answers.setdefault(unticked, []).append([])
        cells = {"id": row.cells.get("id")} | data
        if predictor:
            cells |= zip(predictor.columns, _predictions(row.cells).get(predictor, (None, None)), strict=True)
        return decided(Row(row.number, cells), answers, multiple=multiple)

    # Tasks that nobody has labelled may well come first, so the questions are looked for beyond the sample.
    tasks = islice(sheet.rows(), _START_TASKS if start_only else None)
    results = (result for row in tasks if isinstance(row, Row) for result in _choices(row.cells))
    first = [result for task in sheet.sample for result in _choices(task)] or [*islice(results, 1)]
    questions = list(dict.fromkeys(map(column, first)))
    shown = {as_text(result.get("to_name")) for result in first}
    predictor, unread = _main_predictor(sheet)
    made = converted(sheet, "Label Studio", convert)
    return replace(
        made,
        columns=list(dict.fromkeys([*made.columns, *questions])),
        text_columns=list(shown) if len(shown) == 1 else [],
        label_columns=questions,
        machine_columns=predictor.columns if predictor else (),
        writes_none=True,
        warnings=[*made.warnings, *_shared_leaves(first), *unread],
    )


def holds_annotations(sheet: Sheet) -> bool:
    return {"id", "annotator", "annotation id"} <= {" ".join(words_in(column)) for column in sheet.columns}


def _task_of(row: Row | Problem) -> object:
    return (as_text(cell_of(row.cells, "id")) or row.number) if isinstance(row, Row) else row


def _merged(rows: list[Row], *, multiple: bool) -> Row:
    columns = dict.fromkeys(column for row in rows for column in row.cells if not is_bookkeeping(column))
    answers = {column: [row.cells.get(column) for row in rows] for column in columns}
    differing = {column: given for column, given in answers.items() if given.count(given[0]) < len(given)}
    # An annotation with an empty cell ticked nothing.
    ticked = {column: [cell if as_text(cell) else "[]" for cell in given] for column, given in differing.items()}
    return decided(rows[0], ticked, multiple=multiple)


def from_annotations(sheet: Sheet, *, multiple: bool) -> Sheet:
    """A row for each task. Label Studio writes a task's annotations one after another."""

    annotator = [column for column in sheet.columns if words_in(column) == ["annotator"]]

    def rows() -> Iterator[Row | Problem]:
        for _, group in groupby(sheet.rows(), _task_of):
            while same := [*islice(group, _MOST_ANNOTATIONS)]:
                read = [row for row in same if isinstance(row, Row)]
                row = same[0] if len(same) == 1 else _merged(read, multiple=multiple)
                if isinstance(row, Row):  # a task that nobody has annotated is exported too
                    annotated = any(as_text(row.cells.get(column)) for column in annotator)
                    row.lack = Lack.NONE_APPLIES if annotated else Lack.NOT_LABELLED
                yield row

    made = replace(sheet, format=f"Label Studio ({sheet.format})", rows=rows)
    ids = [task for cells in made.sample if (task := as_text(cell_of(cells, "id")))]
    warning = (
        "The annotations of a task are not next to each other, so the majority cannot decide. Sort the file by id."
    )
    return replace(made, warnings=[*made.warnings, warning]) if len(set(ids)) < len(ids) else made
