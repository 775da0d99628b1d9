from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import AliasPath, BaseModel, Field

from askwell.formats.sheet import MAX_ROWS
from askwell.formats.suggestion_cells import MachineColumns
from askwell.items import service, uploads
from askwell.items.posted import MAX_ITEMS, PostedItem
from askwell.items.tables import Import, ImportState, Use
from askwell.paging import Page, page_of
from askwell.text import Input, Note
from askwell.web.access import AdminImport, AdminProject, Me, ResearchImport, ResearchProject
from askwell.web.context import READING_TURN, AppSettings, Db, Window
from askwell.web.guard import MAX_UPLOAD_BYTES
from askwell.workflows import import_removal, import_requests

router = APIRouter(tags=["imports"])


class ItemsIn(Input):
    items: list[PostedItem] = Field(min_length=1, max_length=MAX_ITEMS)
    use: Use = Use.POOL
    suggestion_column: Note | None = Field(None, description="The key in `source` that holds a machine's label.")
    confidence_column: Note | None = Field(None, description="The key in `source` for how sure that machine was.")


class ProblemOut(BaseModel):
    row: int = Field(description="As a spreadsheet counts: from 1, with the header. In a zip, its position.")
    reason: str
    file: str | None = Field(description="Its name, in a zip.")


class ImportOut(BaseModel, from_attributes=True):
    id: int
    file: str = Field(validation_alias=AliasPath("upload", "name"))
    use: Use
    language: str | None = Field(description="Of its first texts, by its English name.")
    text_columns: list[str] = Field(description="In the order in which they are joined, by line breaks.")
    label_column: str | None
    suggestion_column: str | None = Field(description="It is also the name of the suggestions' source.")
    confidence_column: str | None
    encoding: str | None = Field(description="Of a text file.")
    labelled: int | None = Field(
        description="Rows that gave a label, which a pool ignores. Null if an earlier release did not count them."
    )
    suggested: int = Field(description="Rows that gave a suggestion.")
    warnings: list[str] = Field(
        description="Until it is done, these, `labelled` and `suggested` are of the file's start."
    )
    state: ImportState
    progress: float
    added: int
    duplicates: int
    problem_count: int
    problems: list[ProblemOut] = Field(description="The first 1,000.")
    unknown_labels: list[str] = Field(description="The file's labels that the project lacks. Their rows were left out.")
    error: str | None = Field(description="Why it failed. A failed import stores nothing.")


@router.post(
    "/projects/{project_id}/imports", status_code=202, max_body_size=MAX_UPLOAD_BYTES, dependencies=READING_TURN
)
def create_import(
    project: AdminProject,
    me: Me,
    db: Db,
    settings: AppSettings,
    file: UploadFile,
    use: Annotated[Use, Form()] = Use.POOL,
    text_column: Annotated[list[Note] | None, Form(description="A name, or a position from 1.")] = None,
    label_column: Annotated[Note | None, Form(description=f"Likewise, or `{uploads.NO_COLUMN}`.")] = None,
    leave_out: Annotated[list[Note] | None, Form(description="Columns of a table that are not features.")] = None,
    encoding: Annotated[Note | None, Form()] = None,
    header: Annotated[bool | None, Form(description="Whether a row names the columns.")] = None,
    sheet: Annotated[Note | None, Form(description="Of a spreadsheet, or a file in a zip.")] = None,
    header_row: Annotated[int | None, Form(ge=1, le=MAX_ROWS, description="The row that names the columns.")] = None,
    suggestion_column: Annotated[Note | None, Form(description="A machine's labels. As for `label_column`.")] = None,
    confidence_column: Annotated[Note | None, Form(description="How sure it was: 0 to 1, or a percentage.")] = None,
) -> ImportOut:
    """With no columns named, it uses those of the project's earlier files, where it has them."""
    upload = uploads.store_upload(db, settings, name=file.filename or "", content=file.file)
    machine = MachineColumns(suggestion_column, confidence_column)
    given = uploads.options_of(text_column, label_column, leave_out, encoding, header, sheet, header_row, machine)
    options = uploads.for_project(db, settings, upload, given, project)
    draft = uploads.draft_import(settings, upload=upload, use=use, options=options, user_id=me.id)
    return ImportOut.model_validate(import_requests.start_import(db, project_id=project.id, draft=draft))


@router.post("/projects/{project_id}/items", status_code=202, dependencies=READING_TURN)
def add_items(project: AdminProject, me: Me, given: ItemsIn, db: Db, settings: AppSettings) -> ImportOut:
    """An import without a file. A problem's `row` is the item's position, from 1."""
    machine = MachineColumns(given.suggestion_column, given.confidence_column)
    draft = uploads.draft_posted(
        db, settings, project=project, items=given.items, use=given.use, machine=machine, user_id=me.id
    )
    return ImportOut.model_validate(import_requests.start_import(db, project_id=project.id, draft=draft))


@router.get("/projects/{project_id}/imports")
def list_imports(project: ResearchProject, window: Window, db: Db) -> Page[ImportOut]:
    return page_of(db, service.project_imports(project.id), Import.id, window, ImportOut.model_validate)


@router.get("/imports/{import_id}")
def get_import(run: ResearchImport) -> ImportOut:
    return ImportOut.model_validate(run)


@router.post("/imports/{import_id}/labels", status_code=202)
def add_unknown_labels(run: AdminImport, me: Me, db: Db) -> ImportOut:
    """Adds its `unknown_labels` to the project, and imports the file again. Gives the new import, to replace it."""
    return ImportOut.model_validate(import_requests.import_again(db, run=run, user_id=me.id))


@router.delete("/imports/{import_id}", status_code=204)
def remove_import(run: AdminImport, me: Me, db: Db) -> None:
    """Stops it, or takes its items out again. 409 if one that is in no other file has an answer."""
    import_removal.remove_import(db, run=run, user_id=me.id)
