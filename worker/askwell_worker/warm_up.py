"""Loading the default encoder while a new worker has nothing to do, since its libraries take seconds to import."""

import logging

from askwell.errors import AskwellError
from askwell.kinds import TFIDF
from askwell_worker.context import WorkerContext
from askwell_worker.engine.pretrained import TEXT_ENCODER, find_model

log = logging.getLogger(__name__)


def warm_up(context: WorkerContext) -> None:
    """It downloads nothing. A project that uses the encoder reports any failure for itself."""
    name = context.settings.encoder
    try:
        if name != TFIDF and find_model(TEXT_ENCODER, name):
            with context.pretrained.turn_on_device():
                context.pretrained.encoder(name)
    except AskwellError as error:
        log.warning("The default encoder was not loaded (%s).", error.code)
