"""The Python client, against a real server with its workers."""

import json
import os
import socket
import subprocess
import sys
import threading
import warnings
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import Path as ZipPath

import pytest

import askwell_client
from askwell_client import AskwellError, Client, Project, _http, _project
from tests.conftest import lacks
from tests.data import CLASSES, DEMO, PLANT_COLUMNS, PLANTS, SPECIES, TRUTH
from tests.harness import Installation, as_csv, read_labelled

ROOT = Path(__file__).parents[1]
TRAPS = ["NA", "007", "=1+1", "null", "1e5", "TRUE", "'quoted", 'a,"b"\r\nc', "one\u2028li\x85ne", "好 🙂"]

# pandas stays out of this process: see the Makefile.
WITH_PANDAS = """
import json, runpy, sys
import numpy as np, pandas as pd
from askwell_client import Client

example, traps = sys.argv.pop(1), json.loads(sys.argv.pop(1))
runpy.run_path(example)
frame = pd.DataFrame({"text": traps, "label": traps[:2] * 5, "code": traps[::-1]}, pd.RangeIndex(10, name="ticket"))
frame["big"] = pd.array([2**53 + 1, None] * 5, "Int64")
frame["score"] = np.array([0.5, np.nan] * 5, "float32")
frame["day"] = pd.to_datetime(["2026-01-02", None] * 5)
project = Client(*sys.argv[1:3]).create_project("Traps", frame["label"].unique(), budget=np.int64(5))
assert project.to_pandas()["label"].empty and len(project.to_dataset()) == 0
project.upload(frame, use="seed", text_column="text", label_column="label")
ids = project.to_pandas().set_index("item_id")
project.suggest("=rule", ids["label"].where(ids["source.ticket"] < 2), confidences=ids["source.score"])
back, dataset = project.to_pandas(suggestions=True), project.to_dataset()
print(json.dumps({name: [None if cell is pd.NA else cell for cell in back[name].tolist()] for name in back}))
print(json.dumps([[row["text"], dataset.features["label"].int2str(row["label"])] for row in dataset]))
"""


@pytest.fixture(scope="module")
def server(request):
    with request.getfixturevalue(request.config.getoption("--database")).installation(Installation) as server:
        server.output("user", "add", "admin", "--admin")
        server.token = server.output("user", "token", "admin")
        with server.serving_with_workers():
            yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def client(server):
    with Client(f"{server.url}/", f"{server.token}\n") as client, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield client


def refusal(act, *arguments, **options):
    with pytest.raises(AskwellError) as raised:
        act(*arguments, **options)
    return raised.value


def test_the_wheel_runs_the_example_and_keeps_a_data_frame_whole(request, server, tmp_path):
    if not (apart := Path(sys.prefix) / "apart").exists():
        lacks(request, "pandas")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT / "client", check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    package, about = sorted(ZipPath(wheel).iterdir(), key=lambda path: path.name)
    assert [need for need in PathDistribution(about).requires if "extra" not in need] == ["httpx<1,>=0.27"]
    assert (package.name, (package / "py.typed").exists()) == ("askwell_client", True)

    rows = [*DEMO[:120], *((text, "advice") for text in TRAPS[:3])]
    (given := tmp_path / "given.csv").write_text(as_csv(rows), "utf-8", newline="")
    arguments = [ROOT / "client" / "example.py", json.dumps(TRAPS), server.url, server.token, given, "labelled.csv"]
    env = os.environ | {"PYTHONPATH": f"{wheel}:{apart}", "HF_HOME": str(tmp_path), "USE_TORCH": "0"}
    printed = subprocess.check_output([sys.executable, "-c", WITH_PANDAS, *arguments], env=env, cwd=tmp_path, text=True)
    sentence, counts, frame, dataset = printed.splitlines()
    assert "of the labels" in sentence
    assert counts == "{'human': 100, 'model': 23}"
    labelled = read_labelled(tmp_path / "labelled.csv")
    assert ([text for text, _ in labelled], labelled[:100]) == ([text for text, _ in rows], rows[:100])

    expected = {
        "text": TRAPS,
        "label": ["NA", "007"] * 5,
        "source.code": TRAPS[::-1],
        "source.ticket": [*range(10)],
        "source.big": [2**53 + 1, None] * 5,
        "source.score": [0.5, None] * 5,
        "source.day": ["2026-01-02T00:00:00", None] * 5,
        "suggestion.=rule": ["NA", "007", *[None] * 8],
        "confidence.=rule": [0.5, *[None] * 9],
    }
    assert {name: json.loads(frame)[name] for name in expected} == expected
    assert json.loads(dataset) == [*map(list, zip(TRAPS, expected["label"], strict=True))]


def test_more_than_a_request_holds_is_listed_suggested_and_predicted(client, monkeypatch):
    project = client.project(client.create_project("Many", dict.fromkeys(CLASSES, "About that"), budget=5).id)
    project.upload(({"text": text, "label": label} for text, label in DEMO[:40]), use="seed")
    monkeypatch.setattr(_http, "_PAGE", 15)
    suggested = {item["id"]: TRUTH[item["text"]] for item in project.items()}
    monkeypatch.setattr(_project, "_BYTES_A_REQUEST", 1000)
    project.suggest("truth", suggested)
    monkeypatch.undo()
    assert [row["suggestions"][0]["label"] for row in project.to_list(suggestions=True)] == [*dict(DEMO[:40]).values()]
    project.wait()
    version = project.pin()
    project.upload([{"text": text, "label": label} for text, label in DEMO[40:48]], use="seed")
    project.wait()
    assert client.request("GET", f"/projects/{project.id}/status")["model"]["trained_on"] == 48
    found = project.predict([*dict(DEMO[:40])] * 7, model_version=version)
    assert [(one["label"], one["model_version"]) for one in found] == [(label, version) for _, label in DEMO[:40]] * 7
    assert project.predict(["Hello"])[0]["model_version"] > version


def test_a_file_of_a_table_is_uploaded_and_its_rows_are_predicted(client, tmp_path):
    (file := tmp_path / "plants.csv").write_text(as_csv(PLANTS[:30], PLANT_COLUMNS), newline="")
    project = client.create_project("Plants", SPECIES, budget=5, kind="table")
    assert project.upload(file, use="seed", label_column="species", leave_out=["id"])["added"] == 30
    project.wait()
    rows = [{"height": height, "leaves": float("nan"), "soil": "clay"} for height in (10, 50)]
    assert [one["label"] for one in project.predict(rows)] == ["fern", "vine"]


def test_a_refusal_is_one_exception_and_a_row_that_is_left_out_is_a_warning(client, server):
    project = client.create_project("Faults", ["yes", "no"], budget=5, charge_seed=True)
    too_many = [{"text": f"Row {number}", "label": "yes"} for number in range(6)]
    errors = [
        refusal(Client(server.url, "wrong").project, project.id),
        refusal(client.project, 999),
        refusal(client.create_project, "Typo", ["yes", "no"], budget=5, stratgy="auto"),
        refusal(project.upload, ["One"], text_column="body"),
        refusal(project.upload, too_many, use="seed"),
        refusal(project.predict, ["One"]),
        refusal(project.predict, ["One"], model_version=7),
        refusal(project.pin),
        refusal(project.to_list, label="maybe"),
    ]
    assert [error.status for error in errors] == [401, 404, 422, 422, None, 409, 404, None, 422]
    assert (errors[4].code, "budget" in errors[4].detail) == ("import_failed", True)
    assert str(errors[2]) == "stratgy: This is not a field that can be set here. (invalid)"
    with pytest.warns(UserWarning, match="left out: 1. The first is row 2: It has no text"):
        assert project.upload(["One", None, "Three"])["added"] == 2
    with pytest.raises(TypeError, match="list"):
        project.predict("One text")
    with pytest.raises(ValueError, match="whole address"):
        client.request("GET", f"{server.url}/api/v1/me")


def test_waiting_ends_with_the_worker_s_error_or_its_absence_or_in_time(client, real, tmp_path, monkeypatch):
    project = client.create_project("No encoder", ["yes", "no"], budget=5, encoder=str(tmp_path / "nothing"))
    project.upload(["One", "Two"])
    assert refusal(project.wait).code == "encoder_unavailable"
    real.output("user", "add", "admin", "--admin")
    with real.serving("serve"), Client(real.url, real.output("user", "token", "admin")) as alone:
        project = alone.create_project("No worker", ["yes", "no"], budget=5)
        assert refusal(project.upload, ["One"], timeout=0).code == "timeout"
        monkeypatch.setattr(_http, "NO_WORKER_SECONDS", 0)
        assert refusal(project.upload, ["Two"]).code == "no_worker"


@contextmanager
def replying(*replies):
    """A client of a stand-in for the server, which gives each status and body in turn."""
    left = list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = left.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=lambda: [server.handle_request() for _ in replies], daemon=True).start()
        with Client(f"http://127.0.0.1:{server.server_port}", "token") as client:
            yield client


def test_a_worker_that_is_starting_or_busy_is_waited_for(monkeypatch):
    absent, busy = ((503, json.dumps({"code": code, "detail": "Later."})) for code in ("no_worker", "worker_busy"))
    with replying(absent, busy, (200, '{"id": 1}'), absent) as client:
        assert client.project(1).id == 1
        monkeypatch.setattr(_http, "NO_WORKER_SECONDS", 0)
        assert refusal(client.project, 1).code == "no_worker"


def test_a_server_that_is_not_askwell_or_not_there_is_the_same_exception():
    with replying((200, "<h1>Sign in</h1>"), (502, "<h1>Bad gateway</h1>")) as client, socket.socket() as closed:
        for status in (200, 502):
            error = refusal(client.project, 1)
            assert (error.code, error.status) == ("unexpected_reply", status)
        closed.bind(("127.0.0.1", 0))  # and not listening
        error = refusal(Client(f"http://127.0.0.1:{closed.getsockname()[1]}", "token").project, 1)
        assert (error.code, error.status) == ("connection_failed", None)
    for url, token in [("127.0.0.1:8000", "token"), ("http://127.0.0.1:8000", "sec\nret")]:
        with pytest.raises(ValueError, match="must be"):
            Client(url, token)


def test_the_docs_list_every_public_name_and_show_the_example():
    page = (ROOT / "docs" / "client.md").read_text()
    methods = [name for kind in (Client, Project) for name in vars(kind) if not name.startswith("_")]
    assert [name for name in askwell_client.__all__ if f"`{name}" not in page] == []
    assert [name for name in methods if f".{name}(" not in page.partition("## Public names")[2]] == []
    assert page.partition("```python\n")[2].partition("```")[0] in (ROOT / "client" / "example.py").read_text()
