"""The project forms, turned into the same settings that the API takes."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import ValidationError
from starlette.datastructures import FormData

from askwell.errors import Invalid
from askwell.goal_kinds import GOAL_KINDS
from askwell.kinds import Kind
from askwell.parameters import Parameters, parse_assignments
from askwell.projects.settings import CLEARABLE, SETTINGS, ProjectPatch
from askwell.projects.tables import Project
from askwell.text import validated

_ON_ANOTHER_PAGE = ("use_endpoint",)  # to the form it would look like a box that is not ticked
_CHECKBOXES = [
    name for name, setting in SETTINGS.items() if setting.annotation is bool and name not in _ON_ANOTHER_PAGE
]
_MAY_BE_BLANK = [name for name, setting in SETTINGS.items() if setting.default == ""]


async def _form(request: Request) -> FormData:
    return await request.form()


WholeForm = Annotated[FormData, Depends(_form)]


def as_shown(project: Project) -> str:
    """The settings as the form shows them. Saving it then changes only what was edited, and undoes nobody else's."""
    return ProjectPatch(**{name: getattr(project, name) for name in SETTINGS}).model_dump_json()


def edits_in(form: FormData, kind: Kind) -> ProjectPatch:
    sent = validated(ProjectPatch, settings_in(form, kind)).model_dump(exclude_unset=True)
    try:
        shown = ProjectPatch.model_validate_json(str(form.get("shown", "{}"))).model_dump(exclude_unset=True)
    except ValidationError:
        raise Invalid("stale_form", "This page is out of date. Reload it.") from None
    return ProjectPatch(**{name: value for name, value in sent.items() if name not in shown or shown[name] != value})


def _goal_in(form: FormData) -> dict[str, Any]:
    """The form has every goal's fields, with shares in percent."""
    kind = str(form.get("goal_kind"))
    if kind not in GOAL_KINDS:
        raise Invalid("unknown_goal", "Choose what you want from the project.")
    goal: dict[str, Any] = {
        name: typed for name in GOAL_KINDS[kind].model_fields if (typed := form.get(f"goal_{name}"))
    }
    if kind == "find_all" and "label" not in goal:
        raise Invalid("goal_needs_label", "Name the label whose items are to be found.")
    for name in goal.keys() - {"kind", "label"}:
        with suppress(ValueError):  # what is no number is refused with the rest
            goal[name] = round(float(goal[name]) / 100, 9)
    return goal


def settings_in(form: FormData, kind: Kind) -> dict[str, Any]:
    values: dict[str, Any] = {name: form[name] for name in SETTINGS if form.get(name)}
    values |= {name: name in form for name in _CHECKBOXES}
    values |= {name: form.get(name, "") for name in _MAY_BE_BLANK}
    values |= {name: form.get(name) or None for name in CLEARABLE}
    if "goal_kind" in form:
        values["goal"] = _goal_in(form)
        values["focus_label"] = values["goal"].get("label", values["focus_label"])
    # Advanced may name any strategy; otherwise the plain choice of real, generated or mixed does.
    values["strategy"] = form.get("strategy") or form.get("ask_about")
    typed = parse_assignments(str(form.get("parameters", "")).splitlines())
    values["parameters"] = validated(Parameters, {"preset": form.get("preset") or "paper"} | typed).model_dump()
    values["encoder"] = form.get("encoder") or form.get("text_encoder")
    if kind != Kind.TEXT:  # the form has hidden what only text needs, but still sends it
        values |= {"strategy": form.get("strategy") or "auto", "generated_only": False}
        values["encoder"] = form.get("image_encoder") if kind == Kind.IMAGE else None
    if kind == Kind.TEXT:
        values["shown_columns"] = form.getlist("shown_columns")
        values["highlights"] = [line for line in str(form.get("highlights", "")).splitlines() if line.strip()]
    if kind == Kind.TABLE:
        values["left_out"] = form.getlist("left_out")
    return values
