"""Creating a project and changing its settings, with all that follows from a change."""

import random
from collections.abc import Set
from typing import Any

from sqlalchemy import select, true
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.accounts.tables import User
from askwell.budget.ledger import set_total
from askwell.db import writing
from askwell.endpoint import runs
from askwell.errors import Conflict, Invalid
from askwell.goal_kinds import DEFAULT_GOAL
from askwell.items.columns import resolve_left_out
from askwell.jobs import service as jobs
from askwell.kinds import Kind, default_encoder, require_fit
from askwell.labelling import queue, settling, slots
from askwell.labelling.other_columns import resolve_shown_columns
from askwell.labelling.tables import Query, Task
from askwell.models import trainings
from askwell.models.tables import Space
from askwell.projects.admin_settings import require_allowed
from askwell.projects.labels import label_named
from askwell.projects.locking import locked, require_open
from askwell.projects.settings import ProjectIn, ProjectPatch
from askwell.projects.tables import GoalState, Label, Membership, Project, ProjectState, Role
from askwell.review import approvals
from askwell.settings import Settings
from askwell.strategies import STRATEGIES
from askwell.text import fold


def _check_settings(project: Project) -> None:
    if project.generated_only and project.kind != Kind.TEXT:
        raise Invalid("wrong_kind", "Only text can be generated, so only a text project can be generated-only.")
    require_fit(
        project.kind,
        strategy=project.strategy,
        encoder=project.encoder,
        classifier=project.classifier,
        multiple=project.multiple,
    )
    if project.stored_goal and STRATEGIES[project.strategy].generated:
        raise Invalid(
            "goal_needs_real_items", "This goal is about the file's own items, so choose a strategy of real items."
        )
    if project.stored_goal and project.stored_goal["kind"] == "find_all" and not project.focus_label_id:
        raise Invalid("goal_needs_label", "The goal searches for the label that matters most, so that cannot be empty.")
    if project.generated_only and project.while_training == "real":
        raise Invalid(
            "shows_real_items", "A generated-only project never shows real items, not even while its generator trains."
        )
    if project.generated_only and project.real_pipeline:
        raise Invalid(
            "shows_real_items",
            "A generated-only project never shows imported text, but this one's strategy shows real items."
            " Choose generated sentences, or turn that setting off.",
        )
    if project.generated_only and (project.fallback or project.evaluation_share):
        what = "Fallback" if project.fallback else "A uniform sample"
        raise Invalid("shows_real_items", f"{what} shows real items, which a generated-only project never does.")


def create_project(db: Session, *, given: ProjectIn, settings: Settings, user_id: int | None) -> Project:
    creator = db.get_one(User, user_id) if user_id else None
    if creator:
        require_allowed(creator, settings, given.model_dump())
    defaults = {
        "strategy": "lm-boundary" if given.generated_only else "auto",
        "encoder": default_encoder(given.kind, settings.encoder),
        "generator": settings.generator,
    }
    settings_given = given.model_dump(exclude={"labels", "budget", "focus_label", "goal"}, exclude_none=True)
    if "shortlist" not in given.model_fields_set:
        settings_given["shortlist"] = given.multiple
    project = Project(
        **defaults | settings_given,
        random_seed=random.getrandbits(31),
        every_label=[
            Label(
                name=label.name,
                folded=fold(label.name),
                description=label.description or "",
                position=position,
                key=label.key or None,
            )
            for position, label in enumerate(given.labels)
        ],
    )
    project.left_out = resolve_left_out(db, project, given.left_out)
    project.shown_columns = resolve_shown_columns(db, project, given.shown_columns)
    with writing(db):
        db.add(project)
        db.flush()
        if creator and not creator.admin:
            project.owner_id = creator.id
            db.add(Membership(project_id=project.id, user_id=creator.id, role=Role.RESEARCHER))
        _set_focus_label(project, given.focus_label)
        _set_goal(project, given.goal.model_dump())
        project.stand_in = trainings.due_stand_in(db, project)
        _check_settings(project)
        trail.record(db, project.id, "project created", name=project.name, budget=given.budget)
        if project.use_endpoint:  # so the trail always shows who agreed that the texts may leave
            trail.record(db, project.id, "settings changed", use_endpoint={"from": False, "to": True})
        set_total(db, project, total=given.budget, user_id=user_id)
        db.add(Space(project_id=project.id, encoder=project.encoder))
        jobs.add_standing_jobs(db, project)
        if project.language_model:  # so that the worker loads it at once
            jobs.retry_and_refill(db, project)
    return project


def _normalised(db: Session, project: Project, wanted: dict[str, Any]) -> dict[str, Any]:
    """The wanted settings as the project would store them, so that only real changes count."""
    if project.multiple and wanted.get("multiple") is False:
        raise Conflict("stays_multiple", "A project of several labels an item cannot go back to one label.")
    if name := wanted.get("focus_label"):
        wanted["focus_label"] = label_named(project, name).name
    if name := wanted.get("goal", {}).get("label"):
        wanted["focus_label"] = wanted["goal"]["label"] = label_named(project, name).name
    elif "goal" in wanted and project.goal.kind == "find_all":  # the search ends, and its label is no longer special
        wanted.setdefault("focus_label", None)
    if wanted.get("goal") == project.goal.model_dump():
        del wanted["goal"]
    if "parameters" in wanted:
        wanted["parameters"] = project.parameters | wanted["parameters"]
    if "left_out" in wanted:
        wanted["left_out"] = resolve_left_out(db, project, wanted["left_out"])
    if "shown_columns" in wanted:
        wanted["shown_columns"] = resolve_shown_columns(db, project, wanted["shown_columns"])
    return wanted


def _set_focus_label(project: Project, name: str | None) -> None:
    project.focus_label_id = label_named(project, name).id if name else None


def _set_goal(project: Project, goal: dict[str, Any]) -> None:
    if label := goal.get("label"):
        _set_focus_label(project, label)
    stored = {name: value for name, value in goal.items() if name != "label"}
    project.stored_goal = None if goal["kind"] == DEFAULT_GOAL.kind else stored
    project.goal_state = GoalState.OPEN
    project.chosen = project.drawn = 0  # or a larger share of draws would have to catch up


def _update_queue(db: Session, project: Project, changed: Set[str], *, had_trained_generator: bool) -> None:
    if changed & {"goal", "strategy", "encoder", "left_out", "generated_only", "multiple"}:
        queue.clear_ready(db, project)
    if "generator" in changed or ("strategy" in changed and (had_trained_generator or project.trained_generator)):
        queue.discard_stock(db, project)
    if "generated_only" in changed and project.generated_only:
        # Sentences written so far go too: they have not passed the stricter filter.
        queue.withdraw_items(db, project, select(Query.item_id).where(Query.project_id == project.id))
        slots.release_where(db, project, Task.query_id.is_(None))
    if "overlap" in changed:
        settling.follow_overlap(db, project)
    if "approve_generated" in changed:
        approvals.follow_setting(db, project)
    if project.state == ProjectState.ARCHIVED:
        slots.release_where(db, project, true())
        for training in trainings.running(db, project):
            trainings.put_off(training)


def change_project(db: Session, *, project_id: int, patch: ProjectPatch, user_id: int) -> Project:
    with locked(db, project_id) as project:
        slots.expire_leases(db, project)
        if patch.state is None or project.state == ProjectState.DELETED:
            require_open(project)
        had_trained_generator = project.trained_generator is not None
        changes = trail.differences(project, _normalised(db, project, patch.changes()))
        if "goal" in changes:
            changes["goal"]["from"] = project.goal.model_dump()
        if changes:
            trail.record(db, project.id, "settings changed", **changes)
        for name, change in changes.items():
            if name == "budget":
                set_total(db, project, total=change["to"], user_id=user_id)
            elif name == "goal":
                _set_goal(project, change["to"])
            elif name == "focus_label":
                _set_focus_label(project, change["to"])
            else:
                setattr(project, name, change["to"])
        changed = set(changes)
        if project.stand_in != (stand_in := trainings.due_stand_in(db, project)):
            project.stand_in = stand_in
            changed.add("strategy")
        _check_settings(project)
        _update_queue(db, project, changed, had_trained_generator=had_trained_generator)
        if changes.keys() & {"encoder", "left_out"}:
            db.add(Space(project_id=project.id, encoder=project.encoder))
        runs.follow_consent(db, project)
        jobs.retry_and_refill(db, project)
        return project
