"""Templates and redirects. Every address goes through `url`, so the site works under a sub-path."""

from base64 import b64encode
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from sqlalchemy.orm import object_session

from askwell.assets import asset_folder
from askwell.db import now
from askwell.formats.pictures import TINY_SIDE
from askwell.kinds import OWN_ENCODERS, PHOTO_ENCODER, PIXELS
from askwell.papers.records import paper_files
from askwell.parameters import Parameters
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.strategies import STRATEGIES
from askwell.web.charts import round_ticks
from askwell.web.markdown import as_html


def _ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now" if seconds < 5 else f"{seconds:.0f} s ago"


def _plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _about(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return "about " + (
        _plural(round(seconds / 60), "minute") if seconds < 5400 else _plural(round(seconds / 3600), "hour")
    )


def _with_query(request: Request, **changes: object) -> str:
    """This page's address, with other values in its query."""
    values = {name: value for name, value in (dict(request.query_params) | changes).items() if value}
    return f"{url(request, request.scope['path'])}?{urlencode(values)}"


def _has_papers(project: Project) -> bool:
    db = object_session(project)
    return db is not None and bool(paper_files(db, project.id))


_TEMPLATES = Environment(
    loader=FileSystemLoader(asset_folder("templates")),
    auto_reload=False,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"strategies": STRATEGIES, "default_parameters": Parameters().model_dump()}
_TEMPLATES.globals |= {
    "own_encoders": OWN_ENCODERS,
    "has_papers": _has_papers,
    "pixels": PIXELS,
    "english_models": [Settings.model_fields[name].default for name in ("encoder", "generator")],
    "photo_encoder": PHOTO_ENCODER,
    "round_ticks": round_ticks,
    "tiny_side": TINY_SIDE,
}
_TEMPLATES.filters |= {
    "markdown": as_html,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "plural": _plural,
    "ago": _ago,
    "about": _about,
    "tenths": "{:.1%}".format,
    "base64": lambda content: b64encode(content).decode(),
    "breakable": lambda name: Markup("_<wbr>").join(name.split("_")),
}


def is_htmx(request: Request) -> bool:
    return "HX-Request" in request.headers


def url(request: Request, path: str) -> str:
    return f"{request.app.state.settings.path_prefix}{path}"


def link_base(request: Request) -> str:
    return request.app.state.settings.public_url or str(request.base_url).rstrip("/")


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    """Every template gets what the access rule found: `me`, `role` and, in a project, `project` and `manages`."""
    if hasattr(request.state, "project"):
        values.setdefault("project", request.state.project)
        values["manages"] = request.state.manages
    page = _TEMPLATES.get_template(template).render(
        url=lambda path: url(request, path),
        with_query=partial(_with_query, request),
        single_sign_on=request.app.state.settings.oidc_issuer is not None,
        here=request.scope["path"],
        me=getattr(request.state, "user", None),
        role=getattr(request.state, "role", None),
        **values,
    )
    return HTMLResponse(page, status)


def macro(template: str, name: str) -> Callable[..., Markup]:
    found: Callable[..., Markup] = getattr(_TEMPLATES.get_template(template).module, name)
    return found


def redirect(request: Request, path: str) -> Response:
    if is_htmx(request):
        return Response(headers={"HX-Redirect": url(request, path)})
    return RedirectResponse(url(request, path), 303)
