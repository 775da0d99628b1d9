from fastapi import APIRouter

from askwell.paging import Page
from askwell.suggestions import service
from askwell.suggestions.store import sources_of
from askwell.suggestions.views import SourceOut, sources_out
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.context import Db, PathId

router = APIRouter(prefix="/projects/{project_id}/suggestions", tags=["suggestions"])


@router.get("")
def list_sources(project: ResearchProject, db: Db) -> Page[SourceOut]:
    """The machines that have suggested labels, oldest first."""
    return Page(results=sources_out(db, project, sources_of(db, project.id)), next=None)


@router.put("")
def put_suggestions(project: ResearchProject, given: service.SuggestionsIn, db: Db) -> SourceOut:
    """Each replaces what this source has suggested for its item before. If one is refused, none is stored."""
    source = service.put_suggestions(db, project_id=project.id, given=given)
    return sources_out(db, project, [source])[0]


@router.delete("/sources/{source_id}", status_code=204)
def delete_source(project: AdminProject, source_id: PathId, db: Db) -> None:
    """With all of its suggestions. People's answers stay."""
    service.delete_source(db, project_id=project.id, source_id=source_id)
