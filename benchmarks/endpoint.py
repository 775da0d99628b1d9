"""A run against a real OpenAI-compatible server, from the upload to the export, on the demo's messages.

ASKWELL_LLM_URL=http://127.0.0.1:8080/v1 ASKWELL_LLM_MODEL=NAME python -m benchmarks.endpoint
"""

import argparse
import tempfile
import time
from collections import Counter
from statistics import mean

from askwell.db import Database
from askwell.demo import _MESSAGES
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.suggestions.store import sources_of, suggestions_of
from tests import harness
from tests.data import DEMO, TRUTH
from tests.harness import Installation, as_csv, ok, wait_for


def run_once(project, database, examples):
    ok(project.call("PUT", "/suggestions/prompt", {"examples": examples}))
    started = time.monotonic()
    ok(project.call("POST", "/suggestions/runs", {"limit": 100_000}))
    run = wait_for(lambda: (run := project.results("/suggestions/runs")[-1])["state"] != "running" and run, 3600)
    print(f"{run['source']}, {examples} examples: {run['state']} in {time.monotonic() - started:.0f} s.")
    print(" ", {name: run[name] for name in ("labelled", "failures", "tokens", "refused_parameters", "error")})

    items = {item["id"]: item for item in project.results("/items", limit=1000)}
    with database.session() as db:
        stored = db.get_one(Project, project.id)
        confidences = {True: [], False: []}
        for item_id, label_ids, confidence in suggestions_of(db, stored, sources_of(db, project.id)[-1].id):
            confidences[stored.label_name(label_ids) == TRUTH[items[item_id]["text"]]].append(confidence)
    for is_right, found in confidences.items():
        sure = f", with a mean confidence of {mean(found):.2f}" if found and None not in found else ""
        print(f"  {len(found)} {'right' if is_right else 'wrong'}{sure}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pool", type=int, default=28)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--examples", type=int, nargs="+", default=[0, 6])
    given = parser.parse_args()
    llm = {name: value for name, value in Settings() if name.startswith("llm_")}
    llm["llm_key"] = llm["llm_key"] and llm["llm_key"].get_secret_value()
    with tempfile.TemporaryDirectory() as folder, (installation := Installation(folder, **llm)).serving("up"):
        admin = installation.person("admin", admin=True)
        body = _MESSAGES.model_dump(mode="json", exclude_unset=True) | {"use_endpoint": True}
        project = harness.Project(admin, ok(admin.call("POST", "/projects", body))["id"])
        project.load(as_csv(DEMO[: given.seeds]), use="seed")
        project.load(as_csv(DEMO[given.seeds : given.seeds + given.pool]))
        wait_for(lambda: project.get("/status")["embedded"] == given.seeds + given.pool, 600)
        for examples in given.examples:
            run_once(project, Database(f"sqlite:///{installation.data_dir / 'askwell.sqlite'}"), examples)
        for _ in range(10):
            task = project.await_task()
            ok(project.answer(task, TRUTH[task["item"]["text"]]))
        rows = project.export(rows="all")
        print(
            "After 10 answers, the export has", dict(Counter((row["label_source"], row["decided_by"]) for row in rows))
        )
        print("Its last row:", rows[-1])


if __name__ == "__main__":
    main()
