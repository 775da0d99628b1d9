from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from askwell.exports import service
from askwell.exports.choice import Choice, Format, Rows, shown_files
from askwell.items.tables import Use
from askwell.jobs.service import failures, worker_alive
from askwell.models import batch_predict
from askwell.models.service import current_space
from askwell.progress.service import progress_of
from askwell.quality.people import annotators
from askwell.suggestions.store import sources_of
from askwell.suggestions.views import sources_out
from askwell.web.access import ResearchProject
from askwell.web.context import EXPORT_TURN, Db
from askwell.web.downloads import export_project
from askwell.web.rendering import redirect, render

router = APIRouter()
router.add_api_route("/projects/{project_id}/export/download", export_project, dependencies=EXPORT_TURN)


@router.get("/projects/{project_id}/export")
def export_page(request: Request, project: ResearchProject, choice: Annotated[Choice, Query()], db: Db) -> Response:
    def count(choice: Choice) -> int:
        return service.count_export(db, project=project, choice=choice)

    files = [run for run in shown_files(db, project) if run.use != Use.TEST]
    batch = batch_predict.newest_batch(db, project)
    return render(
        request,
        "exports/export.html",
        choice=choice,
        labelled=count(choice),
        answers=count(choice.model_copy(update={"format": Format.AUDIT, "rows": Rows.LABELLED})),
        people=annotators(db, project),
        files=[(run, count(Choice(rows=Rows.ALL, import_id=run.id))) for run in files],
        sources=sources_out(db, project, sources_of(db, project.id)),
        learnable=batch_predict.can_have_a_model(db, project),
        batch=batch,
        passing=batch_predict.passing(batch, (0, 50, 70, 80, 90, 95, 99)) if batch else [],
        current=batch is not None and batch.done and batch_predict.is_current(db, project, batch),
        measured=bool(progress_of(db, project).curve),
        embedded=current_space(db, project.id).embedded,
        failures=failures(db, project),
        worker_alive=worker_alive(db),
    )


@router.post("/projects/{project_id}/export/rest")
def label_the_rest(request: Request, project: ResearchProject, db: Db) -> Response:
    batch_predict.request(db, project_id=project.id)
    return redirect(request, f"/projects/{project.id}/export")
