"""Which generator a strategy should have at this point. The live worker and the simulator both ask here."""

import math
from dataclasses import dataclass

from askwell.parameters import Parameters

CVAE_MIN_LABELS = 10
CVAE_GROWTH = 1.25


@dataclass(frozen=True)
class Stage:
    kind: str
    number: int = 0  # the generator is trained again when this changes


def due_stage(
    kind: str,
    parameters: Parameters,
    *,
    real_labels: list[int],
    has_classifier: bool,
    has_generator: bool,
    answered: float,
) -> Stage:
    """`real_labels` counts labelled imported items by class, and `answered` is the share of the answers given so far.

    A plain VAE stands in until a conditioned generator has the labels it needs.
    """
    if kind == "cvae":
        ready = len(real_labels) > 1 and sum(real_labels) >= CVAE_MIN_LABELS
        return Stage(kind, int(math.log(sum(real_labels), CVAE_GROWTH))) if ready else Stage("vae")
    if kind == "ssvae":
        ready = has_classifier and (has_generator or not parameters.warm_start)
        return Stage(kind, min(parameters.rounds - 1, int(answered * parameters.rounds))) if ready else Stage("vae")
    return Stage(kind)
