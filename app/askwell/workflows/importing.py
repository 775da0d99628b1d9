"""An import is written in short chunks that stay invisible until one commit publishes them all.

A project's imports run one at a time, so every invisible row belongs to the running one or to a dead one.
"""

import time
from contextlib import closing

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from askwell.db import delete_in_chunks, exists, writing
from askwell.errors import Invalid
from askwell.formats.records import Options
from askwell.items.chunks import write_chunk
from askwell.items.columns import left_out_with
from askwell.items.contents import feature_columns
from askwell.items.service import imports_in, recount_imports
from askwell.items.sorting import RowSorter
from askwell.items.staging import ImportReport, Labelling, read_chunks
from askwell.items.tables import Import, ImportState, Item, SourceRow, Status, Use
from askwell.jobs import service as jobs
from askwell.kinds import Kind
from askwell.labelling import queue, slots
from askwell.labelling.resolving import resolve_items
from askwell.models.tables import Space
from askwell.papers.matching import PaperMatcher
from askwell.projects.locking import locked
from askwell.projects.tables import GoalState, Project
from askwell.random_sample import ENOUGH_DRAWN
from askwell.settings import Settings
from askwell.suggestions import files as suggestion_files
from askwell.text import fold
from askwell.themes import service as themes
from askwell.themes.tables import Among
from askwell.workflows.paper_items import take_fuller_texts
from askwell.workflows.seed_charges import charge_seeds


def _convert_matches(db: Session, project: Project, run: Import) -> None:
    """Items that were there before become seed or test items, with the file's label. New seeds are charged."""
    labelled = (SourceRow.import_id == run.id, SourceRow.label_ids.is_not(None))
    # A test item leaves the pool and the training set, and its answers stay. A seed label never overrules a person.
    convertible = Item.use != Use.TEST if run.use == Use.TEST else (Item.use == Use.POOL) & ~Item.queued
    in_file = Item.id.in_(select(SourceRow.item_id).where(*labelled))
    matches = (in_file, convertible)
    queue.clear_ready(db, project)
    queue.withdraw_items(db, project, select(Item.id).where(*matches))
    if run.use == Use.SEED:
        added = (Item.import_id == run.id) & (Item.use == Use.SEED)
        charge_seeds(db, project, run, in_file & (convertible | added), run.user_id)
    db.execute(
        update(Item).where(*matches).values(use=run.use, gold=None), execution_options={"synchronize_session": False}
    )
    resolve_items(db, project, in_file, Item.import_id.is_distinct_from(run.id) | (Item.status != Status.LABELLED))


def _follow_columns(db: Session, project: Project, run: Import, before: list[str]) -> None:
    """Updates a table's features after an import: a later file can show that a column was the label all along."""
    project.left_out = left_out_with(project, imports_in(db, project.id, ImportState.DONE)[0], run)
    if before and feature_columns(db, project) != before:
        db.add(Space(project_id=project.id, encoder=project.encoder))


def _supersede(db: Session, run: Import) -> None:
    """A file that was imported again is listed once. The earlier import keeps its rows, and so its precedence."""
    finished = imports_in(db, run.project_id, ImportState.DONE, ImportState.FAILED)
    if earlier := [other for other in finished if other.id < run.id and other.reads_like(run)]:
        for other in earlier:
            other.superseded = True
        recount_imports(db, run.project_id)


def _publish(db: Session, run: Import, report: ImportReport, papers: PaperMatcher) -> None:
    with locked(db, run.project_id) as project:
        if run.state != ImportState.RUNNING:
            return
        slots.expire_leases(db, project)
        if run.use != Use.POOL:
            _convert_matches(db, project, run)
        take_fuller_texts(db, project, run, papers.fuller, report)
        report.warnings += papers.warnings
        report.store(run)
        suggestion_files.publish(db, project, run)
        features = feature_columns(db, project)
        run.state, run.progress = ImportState.DONE, 1.0
        if project.kind == Kind.TABLE:
            _follow_columns(db, project, run, features)
        _supersede(db, run)
        project.item_count += report.added
        project.goal_state = GoalState.OPEN
        project.tested |= run.use == Use.TEST
        if run.use == Use.POOL and report.added and project.drawn >= ENOUGH_DRAWN:
            project.chosen = project.drawn = 0  # the sample must catch up with the new items
        jobs.retry_and_refill(db, project)
        if project.needs_labels:  # so that they are ready when the user looks
            themes.request_if_due(db, project, Among.ALL)


def _remove_unpublished(db: Session, project_id: int) -> None:
    unpublished = select(Import.id).where(Import.project_id == project_id, Import.state != ImportState.DONE)
    ids = db.scalars(unpublished).all()
    for table in (SourceRow, Item):  # one import's rows can name another's items
        for import_id in ids:
            delete_in_chunks(db, table.id, table.import_id == import_id)


def _write(db: Session, settings: Settings, run: Import) -> None:
    """Reads the file, stores its rows and publishes them. It ends early if the import is removed meanwhile."""
    project = db.get_one(Project, run.project_id)
    label_ids = {fold(label.name): label.id for label in project.labels}
    options = Options(**run.options)
    labels = Labelling(label_ids, kept=run.use != Use.POOL, required=run.use == Use.TEST, multiple=options.multiple)
    path = settings.uploads_dir / run.upload.stored_as
    chunks = read_chunks(path, name=run.upload.name, options=options, labels=labels, posted=run.posted)
    papers = PaperMatcher(db, run)
    db.commit()  # no transaction stays open while the file is read
    report = ImportReport()
    with closing(chunks), closing(RowSorter(settings.uploads_dir)) as sorter:
        last_row = 1
        noted = time.monotonic()
        written = 0
        for read in chunks:
            sorter.add(read.rows)
            papers.add(read.rows)
            report = read.report
            last_row = read.rows[-1].number
            if time.monotonic() > noted + 1:
                with locked(db, run.project_id):
                    if run.state != ImportState.RUNNING:
                        return
                    run.progress = read.share_read / 2
                    noted = time.monotonic()
        for chunk in papers.regrouped(db, sorter.sorted_chunks(), settings.uploads_dir):
            with locked(db, run.project_id):
                if run.state != ImportState.RUNNING:
                    return
                if labelled_ids := write_chunk(db, project, run, chunk, report):
                    resolve_items(db, project, Item.id.in_(labelled_ids))
                run.progress = 0.5 + 0.49 * (written := written + len(chunk)) / last_row
    if not report.added + report.duplicates:
        with writing(db):
            report.store(run)
        raise Invalid("no_usable_rows", f"Nothing could be imported. {report.problems[0]}")
    _publish(db, run, report, papers)


def run_import(db: Session, settings: Settings, *, import_id: int) -> None:
    """Runs an import from the start, so it is safe after a kill. For a removed import, it clears away the rest."""
    run = db.get_one(Import, import_id)
    _remove_unpublished(db, run.project_id)
    if run.state == ImportState.RUNNING:
        _write(db, settings, run)
    elif not exists(db, Import.upload_id == run.upload_id, Import.state != ImportState.REMOVED):
        (settings.uploads_dir / run.upload.stored_as).unlink(missing_ok=True)


def fail_import(db: Session, *, import_id: int, error: str) -> None:
    with writing(db):
        run = db.get_one(Import, import_id)
        if run.state == ImportState.RUNNING:
            run.state, run.error = ImportState.FAILED, error
    _remove_unpublished(db, run.project_id)
