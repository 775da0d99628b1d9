"""A goal's report: the result, the method and the counts, as plain text for a paper's methods section."""

from importlib.metadata import version
from typing import Any

from sqlalchemy.orm import Session

from askwell.errors import Conflict
from askwell.exports.prisma import prisma_counts
from askwell.goal_kinds import ClassifierGoal, FindAllGoal, LabelAllGoal
from askwell.goals.sentences import counted, percent, title_of
from askwell.goals.service import current_status, goal_of
from askwell.projects.tables import Project
from askwell.suggestions.store import sources_of

_TEST = (
    "The unread items were then ranked once, and each was given an independent random number between 0 and 1. People"
    " read down that ranking, and also read every item whose number was below a rising fraction. {hits} in that random"
    " sample, below the depth to which the ranking had been read, entered a sequential likelihood-ratio test of the"
    " hypothesis that {too_many}. By Ville's inequality the test keeps its error rate however often it is looked at."
    " Skipped and disputed items counted against the goal."
)
_METHODS = {
    "label_all": "People answered the items that a classifier was least sure of, and it was retrained as they went."
    " Its predictions for the other items were then frozen, and those are the labels that the export gives. "
    + _TEST.format(hits="Wrong predictions", too_many="too many of the unread predictions are wrong"),
    "find_all": "People read the items in the order of a model that was retrained as they went, the likeliest first. "
    + _TEST.format(hits="Finds", too_many="the recall is below its target"),
    "shares": "People answered a uniform random sample of each file. The shares are prediction-powered estimates"
    " (Angelopoulos et al. 2023): a classifier's cross-fitted predictions for all items, corrected by its errors on"
    " that sample. The moment to stop was chosen by the variance alone, and the margin holds for all labels at once.",
}


def _check_lines(number: int, check: dict[str, Any], hit: str) -> list[str]:
    return [
        f"Check {number}, {'passed' if check['passed'] else 'under way'}, of {counted(check['items'], 'item')}:",
        f"  decided before it began: {check['decided_before']:,}",
        f"  read down its ranking: {check['depth']:,}",
        f"  in its random sample: {check['sampled']:,}, each with a chance of {check['fraction']:.4f}"
        " (some are also among those read down the ranking)",
        f"  {hit} in that sample, below that depth: {check['sampled_hits']:,}",
        f"  skipped or disputed: {check['undecided']:,}",
        f"  not decided by people: {check['unread']:,}, among which {check['allowed']:,} {hit} are allowed",
        f"  the test's significance level: {check['error_rate']:.4g}; its tilt: {check['tilt']:g}",
    ]


def _prisma_lines(db: Session, project: Project) -> list[str]:
    counts = prisma_counts(db, project).model_dump(exclude={"label", "files"})
    lines = (f"{name.replace('_', ' ').capitalize()}: {count:,}" for name, count in counts.items())
    return ["", "FOR A PRISMA FLOW CHART", *lines]


def _share_line(label: str, found: dict[str, float]) -> str:
    return f"{label}: {found['share']:.1%} ({found['low']:.1%} to {found['high']:.1%})"


def report_of(db: Session, project: Project) -> str:
    goal = project.goal
    if isinstance(goal, ClassifierGoal):
        raise Conflict("no_goal", "A classifier comes with no guarantee to report. Its download has a model card.")
    if (status := current_status(db, project)) is None:
        raise Conflict("not_reviewed", "The worker has not looked at this goal yet. Try again in a moment.")
    shown = goal_of(db, project)
    lines = [
        project.name,
        f"Askwell {version('askwell')}, {status.updated_at:%Y-%m-%d %H:%M} UTC",
        "",
        "GOAL",
        f"{title_of(goal)}, with {percent(goal.confidence)} confidence.",
        "",
        "RESULT",
        shown.sentence if shown.reached else f"The goal is not reached. {shown.sentence}",
        "The guarantee is about these files, and takes the annotators' answers as the truth. Rows with the same content"
        " count as one item.",
        "",
        "METHOD",
        _METHODS[goal.kind] if status.details["decided"] < status.details["items"] else "People decided every item.",
        "",
        "COUNTS",
        f"Items: {status.details['items']:,}",
        f"Decided by people: {status.details['decided']:,}",
        f"Answers charged: {project.spent:,}, with {counted(project.overlap, 'annotator')} for an item",
        f"Encoder: {project.encoder}",
        f"Sources of suggestions: {', '.join(source.name for source in sources_of(db, project.id)) or 'none'}",
    ]
    if isinstance(goal, LabelAllGoal | FindAllGoal):
        hit = "finds" if isinstance(goal, FindAllGoal) else "wrong predictions"
        for number, check in enumerate(status.details["checks"], 1):
            lines += _check_lines(number, check, hit)
    if isinstance(goal, FindAllGoal):
        lines += _prisma_lines(db, project)
    if shares := status.details.get("labels"):
        lines += ["", "SHARES", *(_share_line(label.name, shares[str(label.id)]) for label in project.labels)]
    return "\n".join([*lines, ""])
