import json
import time
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, Protocol, TypeVar
from zipfile import ZipFile

from askwell_client import _http
from askwell_client._http import Api, AskwellError, without_none
from askwell_client._replies import Goal, Import, Prediction
from askwell_client._rows import Frame, as_json, dtype_of, flattened, rows_of, write_jsonl

_SUGGESTIONS_A_REQUEST = 1000
_PREDICTIONS_A_REQUEST = 256
_BYTES_A_REQUEST = 7_000_000
_EMPTY_COLUMNS = ["item_id", "text", "label", "labels"]

Value = TypeVar("Value")
Rows = Literal["labelled", "source", "all"]


class ByItem(Protocol):
    """A dict or a pandas Series, by the items' ids."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def _batches(values: Iterable[Value], most: int) -> Iterator[list[Value]]:
    """Each fits into a request."""
    batch: list[Value] = []
    size = 0
    for value in values:
        length = len(json.dumps(value))
        if len(batch) == most or (batch and size + length > _BYTES_A_REQUEST):
            yield batch
            batch = []
            size = 0
        batch.append(value)
        size += length
    if batch:
        yield batch


def _optional(extra: str) -> Any:
    try:
        return import_module(extra)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {extra}: pip install {extra}", name=extra) from error


def _to_predict(item: Any) -> dict[str, Any]:
    if isinstance(item, bytes):
        return {"image": b64encode(item).decode()}
    return {"fields" if isinstance(item, Mapping) else "text": as_json(item)}


def _warnings_of(run: Import) -> Iterator[str]:
    yield from run["warnings"]
    if run["problem_count"]:
        first = run["problems"][0]
        yield f"Rows that were left out: {run['problem_count']:,}. The first is row {first['row']}: {first['reason']}"


class Project:
    """Get one from `Client.create_project` or `Client.project`."""

    def __init__(self, api: Api, settings: Mapping[str, Any]) -> None:
        self._api = api
        self._path = f"/projects/{settings['id']}"
        self.id: int = settings["id"]

    def __repr__(self) -> str:
        return f"<Project {self.id}>"

    def _until(self, result: Callable[[dict[str, Any]], Value | None], what: str, timeout: float | None) -> Value:
        """Asks `result` again and again, with the project's status."""
        start = worker_seen = time.monotonic()
        while (found := result(status := self._api.call("GET", f"{self._path}/status"))) is None:
            now = time.monotonic()
            worker_seen = now if status["worker_alive"] else worker_seen
            if now - worker_seen > _http.NO_WORKER_SECONDS:
                raise AskwellError("no_worker", f"No worker is running, so {what} waits. Start `askwell worker`.")
            if timeout is not None and now - start > timeout:
                raise AskwellError("timeout", f"After {timeout:g} s, {what} is not done. It goes on on the server.")
            time.sleep(min(2, 0.05 + (now - start) / 10))
        return found

    def upload(
        self,
        rows: Frame | Iterable[Mapping[str, Any] | str] | PathLike[str] | str,
        *,
        use: Literal["pool", "seed", "test"] = "pool",
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        name: str = "rows",
        timeout: float | None = None,
        **options: Any,
    ) -> Import:
        """Imports a DataFrame, dicts, texts or a file's path, and waits for that. `options` are the API's others.

        Rows that were left out, and whatever else the server warns of, also give a `UserWarning`.
        """
        form = as_json(without_none({"use": use, "text_column": text_column, "label_column": label_column} | options))
        with ExitStack() as stack:
            if isinstance(rows, str | PathLike):
                name = Path(rows).name
                file: IO[bytes] = stack.enter_context(Path(rows).open("rb"))
            else:
                name = f"{name}.jsonl"
                write_jsonl(rows, file := stack.enter_context(TemporaryFile()))
                file.flush()  # httpx takes its size from the disk
                form["encoding"] = "utf-8"
            started = self._api.call("POST", f"{self._path}/imports", files={"file": (name, file)}, data=form)

        def finished(_: dict[str, Any]) -> Any:
            run = self._api.call("GET", f"/imports/{started['id']}")
            if run["state"] not in ("running", "done"):
                raise AskwellError("import_failed", run["error"] or "The import was stopped.")
            return run if run["state"] == "done" else None

        done: Import = self._until(finished, f"import {started['id']}", timeout)
        for warning in _warnings_of(done):
            warnings.warn(warning, stacklevel=2)
        return done

    def wait(self, *, timeout: float | None = None) -> None:
        """Until every item is embedded, and the model has learnt from every label and suggestion so far."""

        def caught_up(status: dict[str, Any]) -> Literal[True] | None:
            if status["caught_up"]:
                return True
            for error in status["errors"]:
                if error["code"] != "rebuilding":  # which the worker mends by itself
                    raise AskwellError(error["code"], error["detail"])
            return None

        self._until(caught_up, "the worker's work", timeout)

    def items(self, **filters: Any) -> Iterator[dict[str, Any]]:
        """The items, each with its `id`. `filters` are those of the API's list, such as `show="unlabelled"`."""
        return self._api.results(f"{self._path}/items", as_json(filters))

    def suggest(self, source: str, labels: ByItem, *, confidences: ByItem | None = None) -> None:
        """Stores a machine's label, or list of labels, by item id. A missing value is no suggestion."""
        confidence_of = {} if confidences is None else dict(confidences.items())
        given = ((item_id, as_json(label)) for item_id, label in labels.items())
        suggestions = (
            {
                "item_id": as_json(item_id),
                "labels" if isinstance(label, list) else "label": label,
                "confidence": as_json(confidence_of.get(item_id)),
            }
            for item_id, label in given
            if label is not None
        )
        for batch in _batches(suggestions, _SUGGESTIONS_A_REQUEST):
            self._api.call("PUT", f"{self._path}/suggestions", json={"source": source, "suggestions": batch})

    def goal(self) -> Goal:
        goal: Goal = self._api.call("GET", f"{self._path}/goal")
        return goal

    def pin(self) -> int:
        """Keeps the model that answers `predict` now, and gives its version."""
        if (model := self._api.call("GET", f"{self._path}/status")["model"]) is None:
            raise AskwellError("no_model", "There is no model yet. It needs examples of two labels, and then wait().")
        return int(self._api.call("PATCH", f"/models/{model['id']}", json={"pinned": True})["version"])

    def predict(
        self, items: Frame | Iterable[str | Mapping[str, Any] | bytes], *, model_version: int | None = None
    ) -> list[Prediction]:
        """For any number of texts, rows of a table, or image files' bytes. By default, from the newest model."""
        found: list[Prediction] = []
        for batch in _batches(map(_to_predict, rows_of(items)), _PREDICTIONS_A_REQUEST):
            body = {"items": batch, "model_version": as_json(model_version)}
            reply = self._api.call("POST", f"{self._path}/predict", json=body)
            found += (one | {"model_version": reply["model_version"]} for one in reply["predictions"])
        return found

    def _export(self, format: str, rows: Rows, filters: Mapping[str, Any]) -> AbstractContextManager[IO[bytes]]:
        return self._api.download(f"{self._path}/export", as_json({**filters, "format": format, "rows": rows}))

    def to_list(self, *, rows: Rows = "labelled", **filters: Any) -> list[dict[str, Any]]:
        """An export's rows. With `rows="all"` the model labels the rest. `filters` are those of an export."""
        with self._export("jsonl", rows, filters) as file:
            return [*map(json.loads, file)]

    def to_pandas(self, *, rows: Rows = "labelled", **filters: Any) -> Any:
        """As `to_list`, in a `pandas.DataFrame`. Your own columns are `source.NAME`."""
        pandas = _optional("pandas")
        found = [*map(flattened, self.to_list(rows=rows, **filters))]
        columns = {}
        for name in dict.fromkeys(chain.from_iterable(found)) or _EMPTY_COLUMNS:
            cells = [row.get(name) for row in found]
            columns[name] = pandas.Series(cells, dtype=dtype_of(cells))
        return pandas.DataFrame(columns)

    def to_dataset(self, *, rows: Rows = "labelled", **filters: Any) -> Any:
        """As `to_list`, in a Hugging Face `datasets.Dataset` whose `label` is a `ClassLabel`."""
        datasets = _optional("datasets")
        with self._export("huggingface", rows, filters) as file, ZipFile(file) as archive:
            table = import_module("pyarrow.parquet").read_table(BytesIO(archive.read("data/train.parquet")))
        return datasets.Dataset(table)
