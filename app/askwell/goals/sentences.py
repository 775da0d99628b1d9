"""A goal and its progress in plain words."""

import math

from askwell.goal_kinds import FindAllGoal, GoalSpec, LabelAllGoal, SharesGoal
from askwell.goals.tables import GoalStatus
from askwell.models.tables import ModelVersion
from askwell.progress.service import CurvePoint, Progress

_FORECAST_FROM_RECALL = 0.5  # until finds thin out, nothing shows how many are left


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def at_least(share: float) -> str:
    """A lower bound is rounded down."""
    return percent(math.floor(1000 * share + 1e-6) / 1000)


def points(margin: float) -> str:
    """A margin is rounded up."""
    return f"{math.ceil(1000 * margin - 1e-6) / 10:g} points"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def about(number: int) -> int:
    """A forecast is good for two digits at most."""
    return int(float(f"{number:.2g}"))


def title_of(goal: GoalSpec) -> str:
    match goal:
        case LabelAllGoal():
            return f"Label every item, at least {percent(goal.accuracy)} right"
        case FindAllGoal():
            return f"Find {percent(goal.recall)} of the “{goal.label}” items"
        case SharesGoal():
            return f"Know each label's share to within {points(goal.margin)}"
    return "Train a classifier"


def _score(point: CurvePoint) -> str:
    score = point.micro_f1 or point.accuracy
    claim = "The model's micro-F1 is about {:.0%}" if point.micro_f1 else "The model gets about {:.0%} of items right"
    return f"{claim.format(score.value)} ({score.low:.0%} to {score.high:.0%})."


def classifier_sentence(progress: Progress, model: ModelVersion | None) -> str:
    if progress.curve:
        return f"{_score(progress.curve[-1])} {progress.advice.sentence}"
    if model is None:
        return "There is no model yet."
    unmeasured = f"The model has learnt from {counted(model.trained_on, 'item')}, and is not measured yet."
    return unmeasured if progress.advice.state == "too_early" else f"{unmeasured} {progress.advice.sentence}"


def _claim(goal: GoalSpec, status: GoalStatus, *, reached: bool) -> str:
    bound, estimate = status.bound, status.estimate
    if bound is None:
        return "Nothing can be claimed yet."
    match goal:
        case LabelAllGoal() if reached:
            left = status.details["items"] - status.details["decided"]
            labelled = f"with the model's labels for the other {counted(left, 'item')}"
            people = f"People decided {counted(status.details['decided'], 'item')}, and {labelled}"
            return f"{people}, at least {at_least(bound)} of all labels are as they would give them."
        case LabelAllGoal() if not status.details["checks"]:
            guess = f"About {estimate:.0%} of the labels would be right today. " if estimate else ""
            return f"{guess}The model is still learning, and a random check will then confirm its labels."
        case LabelAllGoal():
            guess = f"About {estimate:.0%} of the labels would be right today, and at" if estimate else "At"
            return f"{guess} least {at_least(bound)} can be claimed."
        case FindAllGoal():
            found, read = status.details["found"], status.details["decided"]
            finds = f"{found:,} “{goal.label}” found in {counted(read, 'item')} read"
            if bound == 1:
                return f"{finds}. That is all that there are."
            is_early = estimate is not None and estimate < _FORECAST_FROM_RECALL and not reached
            guess = f"probably about {estimate:.0%}, and " if estimate and not reached and not is_early else ""
            rough = " Finds still come fast, so any forecast is rough." if is_early else ""
            return f"{finds}. That is {guess}at least {at_least(bound)} of all that there are.{rough}"
    return f"Every label's share is known to within {points(bound)}."


def _too_few_finds(goal: GoalSpec, status: GoalStatus) -> str:
    if not isinstance(goal, FindAllGoal) or goal.recall == 1:
        return ""
    enough = math.ceil(goal.recall / (1 - goal.recall) - 1e-9)
    if status.details["found"] >= enough:
        return ""
    all_of_them = f"finding {percent(goal.recall)} means finding all, and nearly everything has to be read"
    return f"If there are fewer than {enough:,}, {all_of_them}."


def sentence_of(
    goal: LabelAllGoal | FindAllGoal | SharesGoal, status: GoalStatus, *, reached: bool, answers_needed: int | None
) -> str:
    claim = _claim(goal, status, reached=reached)
    if reached:
        return f"The goal is reached, with {percent(goal.confidence)} confidence. {claim}"
    if status.undecided:
        ahead = f"The goal waits for {counted(status.undecided, 'skipped, disputed or unfinished item')}."
    elif answers_needed is None:
        embedding = status.details.get("embedding")
        ahead = (
            "A forecast comes once all items are embedded." if embedding else "A forecast needs a few dozen answers."
        )
    else:
        ahead = f"About {counted(about(answers_needed), 'answer')} to go."
    return " ".join(filter(None, (claim, ahead, _too_few_finds(goal, status))))


def budget_warning(answers_needed: int | None, left: int) -> str:
    if answers_needed is None:
        return "" if left else "The budget is spent."
    return f"The budget has {left:,} left, so raise it or ask for less." if answers_needed > left else ""
