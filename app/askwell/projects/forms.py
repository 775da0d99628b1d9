"""The project forms, turned into the same settings that the API takes."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData

from askwell.errors import invalid_fields
from askwell.projects.schemas import ProjectPatch

Model = TypeVar("Model", bound=BaseModel)

_CHECKBOXES = ("generated_only", "charge_seed")


def settings_in(form: FormData) -> dict[str, Any]:
    values: dict[str, Any] = {name: form[name] for name in ProjectPatch.model_fields if form.get(name)}
    values |= {name: name in form for name in _CHECKBOXES}
    values["guidelines"] = form.get("guidelines", "")
    values["fallback"] = form.get("fallback") or None
    # Advanced may name any strategy; otherwise the plain choice of real, generated or mixed does.
    values["strategy"] = form.get("strategy") or form.get("ask_about")
    return values


def validated(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_fields(error.errors()) from None
