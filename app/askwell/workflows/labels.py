"""Adding, changing, merging and deleting a project's labels, and accepting the ones that annotators propose."""

from collections.abc import Iterable, Mapping, Set

from sqlalchemy import select, union, update
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import exists
from askwell.errors import Conflict
from askwell.items.tables import LABELLED, Import, ImportState, Item, SourceRow, Use
from askwell.jobs import service as jobs
from askwell.labelling.answers import revise
from askwell.labelling.late_labels import mark_earlier_work
from askwell.labelling.resolving import resolve_items
from askwell.labelling.tables import Answer, Ruling, Task
from askwell.models.tables import LINEAR, ModelVersion
from askwell.projects.label_sets import NO_LABELS, has_label
from askwell.projects.labels import find_label, get_label, label_named, require_free_key
from askwell.projects.locking import editing
from askwell.projects.schemas import MAX_LABELS, LabelIn, LabelPatch
from askwell.projects.tables import MIN_LABELS, Label, Project
from askwell.review.proposals import answers_proposing
from askwell.suggestions import store as suggestions
from askwell.text import fold, validated


def _note_change(db: Session, project: Project) -> None:
    project.labels_revision += 1
    jobs.retry_and_refill(db, project)


def _change_labels(db: Session, project: Project, patches: Mapping[int, LabelPatch]) -> None:
    """Names and keys must be free once all are changed, so two labels can swap theirs."""
    changed = []
    for label_id, patch in patches.items():
        label = get_label(project, label_id)
        wanted = patch.model_dump(exclude_none=True) | ({"key": None} if patch.key == "" else {})
        if changes := trail.differences(label, wanted):
            trail.record(db, project.id, "label changed", label=label.name, **changes)
            for name, change in changes.items():
                setattr(label, name, change["to"])
            label.folded = None
            changed.append(label)
    db.flush()
    for label in changed:
        if find_label(project, label.name):
            raise Conflict("label_exists", f"This project already has the label {label.name!r}. Merge the two instead.")
        require_free_key(project, label.key, label)
        label.folded = fold(label.name)
    if changed:
        _note_change(db, project)


def change_label(db: Session, *, project_id: int, label_id: int, patch: LabelPatch) -> Label:
    with editing(db, project_id) as project:
        _change_labels(db, project, {label_id: patch})
        return get_label(project, label_id)


def used_label_ids(db: Session, project: Project) -> set[int]:
    """The labels that an answer, a ruling, or a row of a seed or test file gives, also through a merged label."""
    files = select(Import.id).where(
        Import.project_id == project.id, Import.use != Use.POOL, Import.state == ImportState.DONE
    )
    given = union(
        select(Answer.label_ids).where(Answer.project_id == project.id),
        select(Ruling.label_ids).where(Ruling.project_id == project.id),
        select(SourceRow.label_ids).where(SourceRow.import_id.in_(files)),
    )
    merged_into = project.label_index.merged_into
    return {merged_into.get(label_id, label_id) for label_ids in db.scalars(given) for label_id in label_ids or ()}


def _require_no_import(db: Session, project: Project, act: str) -> None:
    if exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING):
        raise Conflict("importing", f"A file is being imported. {act} when that is done.")


def _resolve_partly_unknown(db: Session, project: Project) -> None:
    """The label that was unknown for an item may be gone."""
    resolve_items(db, project, Item.project_id == project.id, LABELLED, Item.newest_label_id.is_not(None))


def _delete_labels(db: Session, project: Project, label_ids: Set[int]) -> None:
    gone = [get_label(project, label_id) for label_id in sorted(label_ids)]
    _require_no_import(db, project, "Delete the label")
    used = used_label_ids(db, project)
    for label in gone:
        if label.id in used:
            raise Conflict("label_in_use", f"A person or a file has given the label {label.name!r}. Merge it instead.")
        label.deleted = True
        label.folded = label.key = None
        trail.record(db, project.id, "label deleted", label=label.name)
    if project.focus_label_id in label_ids:
        if project.goal.kind == "find_all":
            raise Conflict("label_in_use", f"The goal searches for {project.focus_label!r}. Change the goal first.")
        project.focus_label_id = None
    # The linear classifier knows a label by its name alone, and would go on giving it until the next refit.
    linear = update(ModelVersion).where(ModelVersion.project_id == project.id, ModelVersion.kind == LINEAR)
    db.execute(linear.values(retired=True))
    suggestions.follow_labels(db, project)
    _resolve_partly_unknown(db, project)
    _note_change(db, project)


def edit_labels(
    db: Session, *, project_id: int, patches: Mapping[int, LabelPatch], deleted: Set[int], added: LabelIn | None
) -> None:
    """Makes all of the changes, or none."""
    with editing(db, project_id) as project:
        had_enough = not project.needs_labels
        if deleted:
            _delete_labels(db, project, deleted)
        _change_labels(db, project, patches)
        if added:
            add_label(db, project_id=project.id, given=added)
        if had_enough and project.needs_labels:
            raise Conflict("too_few_labels", "A project needs at least two labels.")


def delete_label(db: Session, *, project_id: int, label_id: int) -> None:
    edit_labels(db, project_id=project_id, patches={}, deleted={label_id}, added=None)


def delete_if_unused(db: Session, project: Project, label_ids: Set[int]) -> None:
    """Once the work has begun, the project also keeps the labels that it would have too few without."""
    needed = {*used_label_ids(db, project), project.focus_label_id}
    spare = {label.id for label in project.labels if label.id in label_ids and label.id not in needed}
    has_begun = project.spent or project.reserved
    if spare and (not has_begun or len(project.labels) - len(spare) >= MIN_LABELS):
        _delete_labels(db, project, spare)


def _merge_in_answers(db: Session, project: Project, gone: Label, kept: Label) -> None:
    own = Answer.project_id == project.id
    for label_ids in db.scalars(
        select(Answer.label_ids).where(own, has_label(Answer.label_ids, gone.id)).distinct()
    ).all():
        merged = (label_ids or NO_LABELS) - {gone.id} | {kept.id}
        db.connection().execute(update(Answer).where(own, Answer.label_ids == label_ids).values(label_ids=merged))


def merge_label(db: Session, *, project_id: int, label_id: int, into: str) -> Label:
    """Each answer keeps the value that was given, and counts for the label that stays."""
    with editing(db, project_id) as project:
        gone = get_label(project, label_id)
        kept = label_named(project, into)
        if gone is kept or len(project.labels) <= MIN_LABELS:
            raise Conflict("cannot_merge", "Merge a label into another one, and leave at least two.")
        _require_no_import(db, project, "Merge the labels")
        _merge_in_answers(db, project, gone, kept)
        for label in project.every_label:
            if gone.id in (label.id, label.merged_into):
                label.merged_into = kept.id
                label.folded = label.key = None
        if project.focus_label_id == gone.id:
            project.focus_label_id = kept.id
        trail.record(db, project.id, "labels merged", label=gone.name, into=kept.name)
        resolve_items(db, project, Item.project_id == project.id, has_label(Item.label_ids, gone.id))
        resolve_items(db, project, Item.project_id == project.id, Item.votes.is_not(None))
        suggestions.follow_labels(db, project)
        _resolve_partly_unknown(db, project)
        _note_change(db, project)
        return kept


def _append_label(db: Session, project: Project, given: LabelIn) -> Label:
    if find_label(project, given.name):
        raise Conflict("label_exists", f"This project already has the label {given.name!r}.")
    if len(project.labels) >= MAX_LABELS:
        raise Conflict("too_many_labels", f"A project may have {MAX_LABELS:,} labels. Is that the right column?")
    require_free_key(project, given.key)
    position = project.every_label[-1].position + 1 if project.every_label else 0
    label = Label(
        name=given.name,
        folded=fold(given.name),
        description=given.description or "",
        position=position,
        key=given.key or None,
    )
    project.every_label.append(label)
    trail.record(db, project.id, "label added", label=label.name)
    _note_change(db, project)
    db.flush()
    return label


def add_label(db: Session, *, project_id: int, given: LabelIn) -> Label:
    with editing(db, project_id) as project:
        label = _append_label(db, project, given)
        mark_earlier_work(db, project, [label])
        return label


def add_missing(db: Session, project: Project, names: Iterable[str]) -> None:
    with editing(db, project.id):
        missing = (name for name in names if not find_label(project, name))
        added = [_append_label(db, project, validated(LabelIn, {"name": name})) for name in missing]
        mark_earlier_work(db, project, added)


def accept_proposal(db: Session, *, project_id: int, name: str, label: str | None) -> tuple[Label, int]:
    """Gives a proposal's answers `label`, which is added if new, at no charge. Returns it, and their number."""
    with editing(db, project_id) as project:
        answers = answers_proposing(db, project, name)
        wanted = label or name
        accepted = find_label(project, wanted) or add_label(db, project_id=project.id, given=LabelIn(name=wanted))
        for answer in answers:
            revise(db, answer, {"labels": sorted((answer.label_ids or NO_LABELS) | {accepted.id})})
        trail.record(db, project.id, "proposal accepted", proposal=name, label=accepted.name, answers=len(answers))
        given_it = (Answer.project_id == project.id, has_label(Answer.label_ids, accepted.id))
        resolve_items(db, project, Item.id.in_(select(Task.item_id).join(Answer).where(*given_it)))
        project.revision += 1
        return accepted, len(answers)
