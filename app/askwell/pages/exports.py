from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from askwell.exports import service
from askwell.exports.choice import Choice, Format, Rows, shown_files
from askwell.items.service import import_ids
from askwell.items.tables import Use
from askwell.jobs.service import failures, worker_alive
from askwell.models import batch_predict
from askwell.models.predictions import published_batch
from askwell.models.service import current_space
from askwell.papers.records import among_papers
from askwell.progress.service import progress_of
from askwell.projects.tables import Project
from askwell.quality.people import annotators
from askwell.suggestions.store import sources_of
from askwell.suggestions.views import sources_out
from askwell.web.access import ResearchProject
from askwell.web.context import EXPORT_TURN, Db
from askwell.web.downloads import export_project
from askwell.web.rendering import redirect, render

router = APIRouter()
router.add_api_route("/projects/{project_id}/export/download", export_project, dependencies=EXPORT_TURN)


def prediction_progress(db: Session, project: Project) -> dict[str, Any]:
    """What items/_predicting.html shows while predictions are awaited."""
    return {
        "learnable": batch_predict.can_have_a_model(db, project),
        "newest": batch_predict.newest_batch(db, project),
        "embedded": current_space(db, project.id).embedded,
        "failures": failures(db, project),
        "worker_alive": worker_alive(db),
    }


@router.get("/projects/{project_id}/export")
def export_page(request: Request, project: ResearchProject, choice: Annotated[Choice, Query()], db: Db) -> Response:
    def count(choice: Choice) -> int:
        return service.count_export(db, project=project, choice=choice)

    files = [run for run in shown_files(db, project) if run.use != Use.TEST]
    audit = choice.model_copy(update={"format": Format.AUDIT, "rows": Rows.LABELLED})
    newest = batch_predict.newest_batch(db, project)
    asked = newest is not None and not newest.done and not newest.automatic
    batch = published_batch(db, project.id)
    return render(
        request,
        "exports/export.html",
        choice=choice,
        chosen_format=request.query_params.get("format"),
        labelled=count(choice),
        answers=count(audit),
        audit_query=urlencode(audit.model_dump(mode="json", exclude_defaults=True), doseq=True),
        of_papers=bool(among_papers(files)),
        people=annotators(db, project),
        files=[(run, count(Choice(rows=Rows.ALL, import_id=run.id))) for run in files],
        sources=sources_out(db, project, sources_of(db, project.id)),
        batch=batch,
        predicted=batch is not None and batch.imports == import_ids(db, project.id) and not asked,
        passing=batch_predict.passing(batch, (0, 50, 70, 80, 90, 95, 99)) if batch else [],
        current=batch is not None and batch_predict.is_current(db, project, batch),
        measured=bool(progress_of(db, project).curve),
        **prediction_progress(db, project),
    )


@router.post("/projects/{project_id}/export/rest")
def label_the_rest(request: Request, project: ResearchProject, db: Db) -> Response:
    batch_predict.request(db, project_id=project.id)
    return redirect(request, f"/projects/{project.id}/export")
