"""What to do next in a project. templates/goals/_next_step.html has each step's words and address."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from askwell.projects.tables import ProjectState

StepName = Literal[
    "await_import",
    "add_file",
    "name_labels",
    "resume",
    "raise_budget",
    "settle_disputes",
    "approve_sentences",
    "decide_skipped",
    "invite",
    "read_proposals",
    "label_queued",
    "see_file",
    "check_errors",
    "await_generator",
    "label",
    "read_flags",
    "download",
]


class Step(NamedTuple):
    name: StepName
    number: int = 0  # of the things that it is about


@dataclass(frozen=True)
class Situation:
    """All that the next step depends on. The defaults describe a project that is ready for its first answer."""

    state: ProjectState = ProjectState.ACTIVE
    needs_file: bool = False
    importing: bool = False
    needs_labels: bool = False
    needs_generator: bool = False  # nothing can be asked until the first one is trained
    needs_people: bool = False  # the team is too small for the overlap, or for an item that has been paid for
    has_team: bool = False
    has_budget: bool = True  # for another answer
    budget_lacks: int = 0  # answers, to finish what has been paid for
    goal_lacks_budget: bool = False
    has_questions: bool = True  # there is something left to ask
    checks_old_labels: bool = False  # the project is there to check the labels that a file came with
    has_result: bool = False  # an item is labelled
    reached: bool = False
    levelled_off: bool = False
    new_file: bool = False  # the model has labels for a later file, and the usual labelling has not gone on since
    queued: int = 0  # items that a reviewer has sent to the queue, and that this person can answer
    disputed: int = 0
    undecided: int = 0  # skipped or unfinished items that hold the goal up
    unapproved: int = 0
    proposals: int = 0
    flagged: int = 0
    likely_errors: int = 0


def steps_in(now: Situation) -> list[Step]:
    """The steps that apply, each once and the most pressing first. The first is the next step."""
    if now.state == ProjectState.ARCHIVED:
        return [Step("download")]
    if now.needs_file:
        return [Step("await_import" if now.importing else "add_file")]
    if now.needs_labels:
        return [Step("name_labels")]
    can_ask = now.state == ProjectState.ACTIVE and now.has_budget
    wants_answers = now.has_questions and not now.reached
    errors = Step("check_errors", now.likely_errors)
    # A model that is still learning doubts many of the hard items that it chose, though their labels are right.
    trusts_doubts = now.levelled_off or not now.has_questions or now.checks_old_labels
    in_order = [
        (Step("download"), now.reached),
        # What holds other people up
        (Step("resume"), now.state == ProjectState.PAUSED),
        (Step("raise_budget", now.budget_lacks), now.budget_lacks),
        (Step("settle_disputes", now.disputed), now.disputed),
        (Step("invite"), now.needs_people and not now.reached),
        (Step("approve_sentences", now.unapproved), now.unapproved),
        (Step("decide_skipped", now.undecided), now.undecided),
        (Step("read_proposals", now.proposals), now.proposals),
        # The work itself
        (Step("label_queued", now.queued), now.queued and can_ask),
        (Step("see_file"), now.new_file),
        (errors, now.likely_errors and trusts_doubts),
        (Step("download"), now.levelled_off),
        (Step("await_generator" if now.needs_generator else "label"), wants_answers and can_ask),
        (Step("raise_budget"), now.goal_lacks_budget),
        # What is left when no more can be asked
        (Step("read_flags", now.flagged), now.flagged),
        (Step("download"), now.has_result and not (wants_answers and can_ask)),
        (Step("raise_budget"), wants_answers and not now.has_budget),
        (errors, now.likely_errors),
        (Step("add_file"), not now.has_questions),
        (Step("invite"), wants_answers and can_ask and not now.has_team),
    ]
    steps: dict[StepName, Step] = {}
    for step, applies in in_order:
        if applies:
            steps.setdefault(step.name, step)
    return [*steps.values()]
