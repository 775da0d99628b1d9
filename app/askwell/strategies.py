"""The table of strategies. The server offers them by name; the engine finds their parts by module name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    """How a query comes about: a module in the engine's `selectors`, and one in its `decoders`."""

    selector: str
    decoder: str
    ranked: bool = False  # write more sentences than needed, and ask about those the classifier is least sure of


@dataclass(frozen=True)
class Strategy:
    name: str
    title: str
    real: Route | None = None
    generated: Route | None = None


_PROJECTED = Route("projected", "least_sure")
_LM_BOUNDARY = Route("projected", "language_model", ranked=True)

STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("auto", "Real items near the decision boundary", real=_PROJECTED),
        Strategy("random", "Real items at random", real=Route("random", "itself")),
        Strategy("margin", "Real items the model is least sure of", real=Route("margin", "itself")),
        Strategy("centroid", "Real items between class centres", real=Route("centroid", "compact")),
        Strategy("neighbour", "Real items between opposite neighbours", real=Route("neighbour", "compact")),
        Strategy("lm-boundary", "Generated sentences near the decision boundary", generated=_LM_BOUNDARY),
        Strategy("lm-random", "Generated sentences at random", generated=Route("prior", "language_model")),
        Strategy("mixed", "A mix of real items and generated sentences", real=_PROJECTED, generated=_LM_BOUNDARY),
    )
}

FALLBACK = "fallback"  # recorded in place of a strategy when no query was ready
TFIDF = "tfidf"  # the encoder that needs no download
