"""The budget's rules, held over any order of leases, answers, changes, skips, expiries and new totals.

The machine keeps its own account of who holds and has answered what, and compares the server's with it.
"""

from collections import Counter
from datetime import UTC, datetime, timedelta

import time_machine
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.data import numbered
from tests.harness import Project, ok

LEASE = 60
PEOPLE = st.integers(0, 2)
CHOICE = st.integers(0, 1000)


class BudgetMachine(RuleBasedStateMachine):
    def __init__(self, site, admin, people, clock, happened):
        super().__init__()
        self.site, self.admin, self.people, self.clock, self.happened = site, admin, people, clock, happened
        self.now = 0
        self.tasks = {}  # id: (person, text)
        self.leases = {}  # id: when it ends
        self.answers = {}  # id: label
        self.skipped = set()

    @initialize(units=st.integers(0, 6), overlap=st.sampled_from([1, 1, 2, 3]), items=st.integers(2, 6))
    def create(self, units, overlap, items):
        total = overlap + units
        self.total, self.overlap, self.items = total, overlap, items
        self.project = self.admin.create(budget=total, overlap=overlap, lease_seconds=LEASE)
        ok(self.project.send(numbered(items)))
        self.site.settle(["import"])
        for person in self.people:
            ok(self.project.call("PUT", f"/members/{person.id}", {"role": "annotator"}))
        self.views = [Project(person, self.project.id) for person in self.people]

    def taken(self):
        return Counter(self.tasks[task_id][1] for task_id in [*self.leases, *self.answers])

    def has_room(self, text):
        """Whether one more slot of this item, or of a new one, can be paid for."""
        taken = self.taken()
        remaining = self.total - taken.total()
        if taken[text]:
            return taken[text] < self.overlap and remaining >= 1
        return remaining - sum(self.overlap - count for count in taken.values()) >= self.overlap

    def open_to(self, person):
        seen = {
            self.tasks[task_id][1] for task_id in [*self.answers, *self.skipped] if self.tasks[task_id][0] == person
        }
        texts = {f"Item number {number}" for number in range(self.items)}
        return {text for text in texts - seen if self.has_room(text)}

    def pick(self, choice, recent=4):
        return sorted(self.tasks)[-recent:][choice % min(recent, len(self.tasks))]

    @rule(person=PEOPLE)
    def lease(self, person):
        reply = self.views[person].next()
        held = [task_id for task_id in self.leases if self.tasks[task_id][0] == person]
        possible = self.open_to(person)
        self.happened[reply["reason"] or "leased"] += 1
        if held:
            assert reply["task"]["id"] == held[0]
        elif possible:
            text = reply["task"]["item"]["text"]
            assert text in ({text for text in possible if self.taken()[text]} or possible), "started queries go first"
            self.tasks[reply["task"]["id"]] = (person, text)
            self.leases[reply["task"]["id"]] = self.now + LEASE
        elif reply["state"] == "finished":
            leases, self.leases = self.leases, {}
            assert not self.open_to(person), "finished, though a lease could still come back"
            self.leases = leases
        else:
            assert reply["state"] == "waiting"
            assert self.leases, "waiting for nothing"

    @precondition(lambda self: self.tasks)
    @rule(choice=CHOICE, label=st.sampled_from(["yes", "no", None]))
    def answer_or_change(self, choice, label):
        self.answer(self.pick(choice), label)

    def answer(self, task_id, label):
        view = self.views[self.tasks[task_id][0]]
        kind = "change" if task_id in self.answers else "answer" if task_id in self.leases else "late"
        taken = kind != "late" or self.has_room(self.tasks[task_id][1])
        assert view.answer({"id": task_id}, label).status_code == (200 if taken else 409)
        self.happened[kind if taken else "refused"] += 1
        if taken:
            self.leases.pop(task_id, None)
            self.skipped.discard(task_id)
            self.answers[task_id] = label

    @rule(person=PEOPLE)
    def lease_and_answer(self, person):
        self.lease(person)
        if self.leases:
            self.answer(max(self.leases), "yes")

    @precondition(lambda self: self.tasks)
    @rule(choice=CHOICE)
    def skip(self, choice):
        task_id = self.pick(choice)
        view = self.views[self.tasks[task_id][0]]
        assert view.skip({"id": task_id}).status_code == (409 if task_id in self.answers else 200)
        if task_id not in self.answers:
            self.leases.pop(task_id, None)
            self.skipped.add(task_id)

    @precondition(lambda self: self.leases)
    @rule(seconds=st.sampled_from([LEASE // 2, LEASE]))
    def wait(self, seconds):
        self.now += seconds
        self.clock.shift(timedelta(seconds=seconds))
        self.happened["expired"] += sum(end <= self.now for end in self.leases.values())
        self.leases = {task_id: end for task_id, end in self.leases.items() if end > self.now}

    @precondition(lambda self: self.tasks)
    @rule(room=st.integers(-1, 4))
    def change_total(self, room):
        total = max(0, self.taken().total() + room)
        fits = total >= self.taken().total()
        assert self.project.call("PATCH", "", {"budget": total}).status_code == (200 if fits else 409)
        self.total = total if fits else self.total

    @invariant()
    def counters_and_ledger_agree_with_what_happened(self):
        spent, reserved = len(self.answers), len(self.leases)
        remaining = self.total - spent - reserved
        assert remaining >= 0
        assert self.project.get("/budget") == {
            "total": self.total,
            "spent": spent,
            "reserved": reserved,
            "remaining": remaining,
        }
        ledger = self.site.sql(f"SELECT kind, amount FROM ledger WHERE project_id = {self.project.id}")
        assert sum(amount for kind, amount in ledger if kind == "budget") == self.total
        assert sum(amount for kind, amount in ledger if kind != "budget") == spent

    def teardown(self):
        if self.answers:
            assert {row["task_id"]: row["label"] for row in self.project.export("audit")} == self.answers


def test_the_budget_rules_hold(site, admin):
    people = [site.person(f"person-{number}") for number in range(3)]
    happened = Counter()
    with time_machine.travel(datetime.now(UTC), tick=False) as clock:
        run_state_machine_as_test(
            seed(2)(lambda: BudgetMachine(site, admin, people, clock, happened)),
            settings=settings(
                max_examples=15,
                stateful_step_count=25,
                deadline=None,
                database=None,
                suppress_health_check=list(HealthCheck),
            ),
        )
    print(dict(happened))
    assert all(happened[kind] for kind in ("answer", "change", "late", "refused", "expired", "budget_reserved")), (
        happened
    )
