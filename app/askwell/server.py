"""The web application, put together."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from sqlalchemy import select
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

import askwell.tables  # noqa: F401
from askwell.accounts import api as accounts_api
from askwell.accounts import pages as accounts_pages
from askwell.accounts import single_sign_on
from askwell.assets import asset_folder
from askwell.budget import api as budget_api
from askwell.budget import pages as budget_pages
from askwell.db import Database
from askwell.explanations import pages as explanations_pages
from askwell.exports import api as exports_api
from askwell.exports import pages as exports_pages
from askwell.items import api as items_api
from askwell.items import pages as items_pages
from askwell.labelling import api as labelling_api
from askwell.labelling import pages as labelling_pages
from askwell.labelling.express_routes import Express
from askwell.models import api as models_api
from askwell.models import pages as models_pages
from askwell.monitoring import api as monitoring_api
from askwell.monitoring import metrics
from askwell.monitoring import pages as monitoring_pages
from askwell.progress import api as progress_api
from askwell.progress import pages as progress_pages
from askwell.projects import api as projects_api
from askwell.projects import label_pages
from askwell.projects import pages as projects_pages
from askwell.quality import api as quality_api
from askwell.quality import pages as quality_pages
from askwell.review import api as review_api
from askwell.review import pages as review_pages
from askwell.settings import Settings
from askwell.trail import api as trail_api
from askwell.trail import pages as trail_pages
from askwell.web.access import OPEN, require_rules
from askwell.web.context import API_PREFIX, Db
from askwell.web.failures import ErrorOut, handle_errors
from askwell.web.guard import MAX_BODY_BYTES, Guard
from askwell.web.rates import Rates

_APIS = (
    accounts_api,
    projects_api,
    items_api,
    labelling_api,
    monitoring_api,
    models_api,
    exports_api,
    budget_api,
    progress_api,
    quality_api,
    review_api,
    trail_api,
)
_PAGES = (
    accounts_pages,
    projects_pages,
    items_pages,
    labelling_pages,
    monitoring_pages,
    models_pages,
    explanations_pages,
    exports_pages,
    label_pages,
    budget_pages,
    progress_pages,
    quality_pages,
    review_pages,
    trail_pages,
    single_sign_on,
    metrics,
)


def healthz(db: Db) -> dict[str, str]:
    """200 once the server is ready and reaches its database."""
    db.execute(select(1))
    return {"status": "ok"}


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = FastAPI(
        title="Askwell",
        version=version("askwell"),
        docs_url=None,  # these two pages load scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        servers=[{"url": settings.public_url}] if settings.public_url else None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.database, app.state.rates = settings, database, Rates()
    api = APIRouter(
        prefix=API_PREFIX,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the OpenAPI document; the rules do the checking
        responses={"4XX": {"model": ErrorOut}, "5XX": {"model": ErrorOut}},
    )
    for feature in _APIS:
        api.include_router(feature.router)
    app.include_router(api)
    for feature in _PAGES:
        app.include_router(feature.router, include_in_schema=False)
    app.add_api_route("/healthz", healthz, dependencies=OPEN)
    app.mount("/static", StaticFiles(directory=asset_folder("static")))
    require_rules(app)
    handle_errors(app)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Express)
    app.add_middleware(Guard)
    app.add_middleware(metrics.Timing)
    return app
