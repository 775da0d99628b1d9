"""The settings that only an admin may choose, since they reach beyond the project."""

from collections.abc import Mapping
from typing import Any

from askwell.accounts.credentials import Caller
from askwell.accounts.tables import User
from askwell.errors import Forbidden
from askwell.kinds import LARGER_ENCODER, MULTILINGUAL_ENCODER, OWN_ENCODERS, PHOTO_ENCODER
from askwell.parameters import Parameters
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.strategies import ENDPOINT_GENERATOR


def offered_models(settings: Settings) -> dict[str, list[str]]:
    """By setting. Any other name would have the worker read a folder, or download with the operator's token."""
    encoders = [settings.encoder, LARGER_ENCODER, MULTILINGUAL_ENCODER, PHOTO_ENCODER, *OWN_ENCODERS.values()]
    return {
        "encoder": [*dict.fromkeys(encoders)],
        "generator": [settings.generator, ENDPOINT_GENERATOR],  # which sends nothing without an admin's consent
        "finetune_model": [Parameters().transformer],
    }


def require_allowed(
    me: Caller | User, settings: Settings, wanted: Mapping[str, Any], project: Project | None = None
) -> None:
    """An owner may keep what an admin has chosen, and may withdraw the consent to the endpoint."""
    if me.admin:
        return
    if wanted.get("use_endpoint") and not (project and project.use_endpoint):
        raise Forbidden("admins_only", "Only an admin can agree that a project's texts are sent to the endpoint.")
    given = {**wanted, **wanted.get("parameters", {})}
    kept = {"encoder": project.encoder, "generator": project.generator, **project.parameters} if project else {}
    for setting, offered in offered_models(settings).items():
        if given.get(setting) not in (None, kept.get(setting), *offered):
            raise Forbidden(
                "admins_only", f"Only an admin can name another {setting}. You can choose {', '.join(offered)}."
            )
