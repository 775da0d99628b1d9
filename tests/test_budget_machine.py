"""The rules of the budget and of an item's label, held over any order of what annotators, reviewers and admins do.

The machine sends seeded random requests, has tests/budget_account.py say what must follow, and compares the two
after every step. A failure prints its seed and the steps that led to it.
"""

from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import time_machine

from tests.budget_account import Account
from tests.harness import Project, as_csv, ok

LEASE, PEOPLE = 60, 3
STEPS = 70
LEAST_EXAMPLES, MOST_EXAMPLES = 8, 30  # past the least, only until each kind of event has happened
LABELS = ("yes", "no", "maybe", "other")
TEXTS = [f"Item number {number}" for number in range(9)]

# What may happen next, and how often. Disputes and their sequels need many answers, so the weights matter.
ACTIONS = {
    **{"lease_and_answer": 16, "lease": 6, "answer_or_change": 5, "skip": 2, "wait": 2, "change_total": 2},
    **{"make_ruling": 3, "ask_again": 5, "set_aside_or_restore": 2, "remove_or_add_member": 1.5},
    **{"merge_labels": 1, "add_file": 2.5, "remove_file": 2.5, "change_overlap": 1.5, "stop_waiting": 0.7},
}
EVENTS = [
    *("answer", "change", "late answer", "late answer refused", "skip", "expiry", "total changed", "total refused"),
    *("correction", "adjudication", "label", "rejection by a reviewer", "ruling refused"),
    *("asked again when labelled", "asked again when disputed", "asking again refused"),
    *("set aside", "restored", "member removed", "member added again", "merge", "overlap changed", "settled"),
    *("pool file added", "seed file added", "test file added", "removal refused"),
    *("pool file removed", "seed file removed", "test file removed"),
    *("budget_reserved", "budget_held", "budget_spent", "awaiting_others", "set_aside"),
]


class BudgetMachine:
    """One new project, and its account."""

    def __init__(self, admin, people, clock, random, happened):
        self.site, self.admin, self.people = admin.installation, admin, people
        self.clock, self.random, self.happened = clock, random, happened
        self.now, self.item_ids = 0, {}
        total, overlap, charge_seed = random.randint(8, 20), random.choice([1, 2, 2, 2, 3]), random.random() < 0.5
        self.project = self.admin.create(
            LABELS, budget=total, overlap=overlap, charge_seed=charge_seed, lease_seconds=LEASE
        )
        self.account = Account(total, overlap, LABELS, charge_seed, PEOPLE)
        self.views = [Project(person, self.project.id) for person in self.people]
        for person in self.people:
            ok(self.project.call("PUT", f"/members/{person.id}", {"role": "annotator"}))
        self.import_file("pool", TEXTS[: random.randint(4, 7)])

    def run(self):
        self.compare_items()
        for action in self.random.choices(list(ACTIONS), list(ACTIONS.values()), k=STEPS):
            print(action)
            getattr(self, action)()
            self.account.note_disagreement()
            assert self.project.get("/budget") == self.account.budget
            assert self.account.budget["remaining"] >= 0
            self.compare_items()
        entries = reversed(self.project.results("/ledger", limit=1000))  # it is only appended to, so once will do
        assert [(entry["kind"], entry["amount"]) for entry in entries] == self.account.ledger
        tasks = self.account.tasks.items()
        answers = {task_id: task.label for task_id, (_, task) in tasks if task.state == "answered"}
        assert {row["task_id"]: row["label"] for row in self.project.export("audit")} == answers
        self.site.output("check")

    def expect(self, reply, allowed, event, refusal):
        assert reply.is_success if allowed else reply.status_code == 409, (event, allowed, reply.text)
        self.happened[event if allowed else refusal] += 1

    def some_label(self):
        return self.random.choice([*self.account.labels, self.account.labels[0], None])

    def some_person(self, among):
        """Mostly one of those, if there are any."""
        return self.random.choice(sorted(among) if among and self.random.random() < 0.8 else range(PEOPLE))

    def some_task(self):
        """One of the newest, and often one whose lease has ended. None if there is no task."""
        newest = sorted(self.account.tasks.items())[-6:]
        ended = [pair for pair in newest if pair[1][1].state in ("skipped", "expired")]
        return self.random.choice(newest + 3 * ended)[0] if newest else None

    def some_text(self):
        """Often one that has answers, and more often a disputed one."""
        items = self.account.items
        weights = [
            1 + 2 * item.askable * (1 + item.taken) + 8 * self.account.is_disputed(text) for text, item in items.items()
        ]
        return self.random.choices(list(items), weights)[0] if items else None

    def lease(self):
        """Gives the id of the task, if there is one."""
        account = self.account
        person = self.some_person({*range(PEOPLE)} - account.set_aside - account.removed)
        if person in account.removed:
            assert self.views[person].call("POST", "/tasks/next").status_code == 404
            return None
        reply, possible = self.views[person].next(), account.open_to(person)
        held = [
            task_id for task_id, (_, task) in account.tasks.items() if (task.person, task.state) == (person, "leased")
        ]
        self.happened[reply["reason"] or "leased"] += 1
        if person in account.set_aside:
            assert (reply["state"], reply["reason"]) == ("finished", "set_aside")
        elif held:
            assert reply["task"]["id"] == held[0]
        elif possible:
            assert reply["task"], reply
            assert reply["task"]["item"]["text"] in possible
            account.lease(reply["task"]["id"], person, reply["task"]["item"]["text"], self.now + LEASE)
        elif reply["state"] == "finished":
            assert not account.after_all_leases_end().open_to(person), "finished, though a lease could come back"
        else:
            assert reply["state"] == "waiting"
            no_items = all(item.use == "test" for item in account.items.values())
            unfinished = any(item.may_be_disputed for item in account.items.values())
            assert account.budget["reserved"] or no_items or unfinished, "waiting for nothing"
        return reply["task"] and reply["task"]["id"]

    def answer(self, task_id):
        (_, task), label = self.account.tasks[task_id], self.some_label()
        event = {"leased": "answer", "answered": "change"}.get(task.state, "late answer")
        if event == "late answer" and task.person in self.account.set_aside:
            return  # the docs do not say whether it is taken
        reply = self.views[task.person].answer({"id": task_id}, label)
        if task.person in self.account.removed:
            assert reply.status_code == 404
        else:
            self.expect(reply, self.account.answer(task_id, label), event, "late answer refused")

    def lease_and_answer(self):
        if task_id := self.lease():
            self.answer(task_id)
        elif self.account.free(1) < self.account.overlap and self.random.random() < 0.5:
            self.change_total(rooms=[3, 6, 9])  # or the rest of the example would have nothing to label

    def answer_or_change(self):
        if task_id := self.some_task():
            self.answer(task_id)

    def skip(self):
        if task_id := self.lease() or self.some_task():
            _, task = self.account.tasks[task_id]
            if task.person not in self.account.removed:
                self.expect(self.views[task.person].skip({"id": task_id}), task.state != "answered", "skip", "no skip")
                task.state = "answered" if task.state == "answered" else "skipped"

    def wait(self):
        self.lease()
        seconds = self.random.choice([LEASE // 2, LEASE, LEASE])
        self.now += seconds
        self.clock.shift(timedelta(seconds=seconds))
        self.happened["expiry"] += self.account.end_leases(lambda task: task.ends <= self.now)

    def change_total(self, rooms=(-1, 0, 1, 3, 6, 9, 12)):
        budget = self.account.budget
        total = max(0, budget["spent"] + budget["reserved"] + self.random.choice(rooms))
        reply = self.project.call("PATCH", "", {"budget": total})
        self.expect(reply, self.account.change_total(total), "total changed", "total refused")

    def change_overlap(self):
        self.account.change_overlap(self.random.choice([each for each in (1, 2, 3) if each != self.account.overlap]))
        self.project.change(overlap=self.account.overlap)
        self.happened["overlap changed"] += 1

    def stop_waiting(self):
        settled = ok(self.project.call("POST", "/holds/settle", {"only_stuck": False}))["settled"]
        assert settled == self.account.stop_waiting()
        self.happened["settled"] += settled

    def make_ruling(self):
        if (text := self.some_text()) is None:
            return
        if self.random.random() < 0.25:
            self.change_total(rooms=[0, 1])  # where it matters which units a ruling may use
        label, kind = self.some_label(), self.account.ruling_kind(text)
        allowed = self.account.rule(text, label)
        self.expect(self.project.rule(self.item_ids[text], label), allowed, kind, "ruling refused")
        self.happened["rejection by a reviewer"] += allowed and label is None

    def ask_again(self):
        if (text := self.some_text()) is None:
            return
        event = f"asked again when {self.account.outcome(text).status}"
        reply = self.project.call("POST", f"/items/{self.item_ids[text]}/queue")
        self.expect(reply, self.account.ask_again(text), event, "asking again refused")

    def set_aside_or_restore(self):
        person = self.some_person(self.account.set_aside)
        aside = person not in self.account.set_aside
        ok(self.project.call("PATCH", f"/annotators/{self.people[person].id}", {"set_aside": aside}))
        self.account.put_aside(person, aside)
        self.happened["set aside" if aside else "restored"] += 1

    def remove_or_add_member(self):
        person = self.some_person(self.account.removed)
        path, back = f"/members/{self.people[person].id}", person in self.account.removed
        ok(self.project.call("PUT", path, {"role": "annotator"}) if back else self.project.call("DELETE", path))
        self.account.removed ^= {person}
        self.account.end_leases(lambda task: task.person == person)
        self.happened["member added again" if back else "member removed"] += 1

    def merge_labels(self):
        gone, kept = self.random.sample(self.project.get()["labels"], 2)
        reply = self.project.call("POST", f"/labels/{gone['id']}/merge", {"into": kept["name"]})
        self.expect(reply, len(self.account.labels) > 2, "merge", "merge refused")
        if reply.is_success:
            self.account.merge(gone["name"], kept["name"])

    def import_file(self, use, texts):
        labels = {text: self.random.choice(self.account.labels) for text in texts}
        import_id = ok(self.project.send(as_csv(labels.items()), use=use, text_column="text", header=True))["id"]
        self.site.settle(["import"])
        state = ok(self.admin.call("GET", f"/imports/{import_id}"))["state"]
        assert state == ("done" if self.account.add_file(import_id, use, labels) else "failed")
        return state == "done"

    def add_file(self):
        """A project has one test file at a time here."""
        tested = any(file.use == "test" for file in self.account.files.values())
        use = self.random.choice(["pool", "seed"] if tested else ["pool", "seed", "test", "test"])
        self.happened[f"{use} file added"] += self.import_file(use, self.random.sample(TEXTS, 3))

    def remove_file(self):
        if not (files := self.account.files):
            return
        import_id = self.random.choices(list(files), [1 + 3 * number for number in range(len(files))])[0]
        file = files[import_id]
        reply = self.admin.call("DELETE", f"/imports/{import_id}")
        self.site.settle(["import"])
        self.expect(reply, self.account.remove_file(import_id), f"{file.use} file removed", "removal refused")

    def compare_items(self):
        items = {item["text"]: item for item in self.project.results("/items")}
        self.item_ids = {text: item["id"] for text, item in items.items()}
        assert {text: item["use"] for text, item in items.items()} == {
            text: item.use for text, item in self.account.items.items()
        }
        for text, item in items.items():
            outcome = (item["status"], item["decided_by"], item["label"])
            assert outcome == self.account.outcome(text), self.account.items[text]
            assert (item["ruled"], item["disputed"]) == (item["decided_by"] == "reviewer", item["status"] == "disputed")


def test_the_budget_rules_hold(site, admin):
    people = [site.person(f"annotator-{number}") for number in range(1, PEOPLE + 1)]
    happened = Counter()
    with time_machine.travel(datetime.now(UTC), tick=False) as clock:
        for seed in range(MOST_EXAMPLES):
            print(f"Seed {seed}:")
            BudgetMachine(admin, people, clock, Random(seed), happened).run()
            if seed + 1 >= LEAST_EXAMPLES and all(happened[event] for event in EVENTS):
                break
    print(dict(happened))
    assert [event for event in EVENTS if not happened[event]] == []
