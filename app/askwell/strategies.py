"""The table of strategies. The server offers them by name; the engine finds their parts by module name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pipeline:
    """How a query comes about: a module in the engine's `selectors`, and one in its `decoders`."""

    selector: str
    decoder: str
    ranked: bool = False  # write more sentences than needed, and ask about those that settle most uncertainty
    walks: bool = False  # each query waits for the answer before it in its walk, so only a few can be ready
    steered: bool = True  # by the linear classifier, which a simulation otherwise need not fit
    explores: bool = False  # cluster centres are mixed in to find classes with no example, unless names can do that
    focuses: bool = False  # a share of its queries goes to the project's focus label
    trained: str | None = None  # the kind of generator that it trains, in whose latent space its selector works


@dataclass(frozen=True)
class Strategy:
    name: str
    title: str
    real: Pipeline | None = None
    generated: Pipeline | None = None
    serves_sets: bool = False  # it can choose questions where an item has several labels
    samples: bool = True  # by default, some of its queries are drawn at random to measure the model


def _latent(kind: str, selector: str = "latent_prior", walks: bool = False) -> Pipeline:
    return Pipeline(selector, "latent", walks=walks, trained=kind)


def _compact(selector: str) -> Pipeline:
    return Pipeline(selector, "compact", steered=False, explores=True)


_HERDING = Pipeline("herding", "itself", explores=True, focuses=True)
_LM_BOUNDARY = Pipeline("aimed", "language_model", ranked=True)

CHECKING = "check-suggestions"

STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("auto", "Varied real items that the model is unsure of", real=_HERDING, serves_sets=True),
        Strategy("random", "Real items at random", real=Pipeline("random", "itself", steered=False), serves_sets=True),
        Strategy(
            "margin", "Real items the model is least sure of", real=Pipeline("margin", "itself"), serves_sets=True
        ),
        Strategy(
            CHECKING,
            "Real items whose suggested label is probably wrong",
            real=Pipeline("suggestions", "itself", steered=False),
            serves_sets=True,
            samples=False,
        ),
        Strategy("centroid", "Real items between class centres", real=_compact("centroid")),
        Strategy("neighbour", "Real items between opposite neighbours", real=_compact("neighbour")),
        Strategy(
            "neighbour-approx",
            "Real items between opposite neighbours near the last answers",
            real=_compact("neighbour_approx"),
        ),
        Strategy(
            "vote-entropy",
            "Real items whose five labelled neighbours disagree",
            real=Pipeline("vote_entropy", "itself", steered=False),
        ),
        Strategy(
            "least-confidence",
            "Real items with the lowest top probability",
            real=Pipeline("least_confidence", "itself"),
            serves_sets=True,
        ),
        Strategy("boundary-nearest", "Real items along a boundary walk", real=Pipeline("walk", "nearest", walks=True)),
        Strategy("lm-boundary", "Generated sentences near the decision boundary", generated=_LM_BOUNDARY),
        Strategy("lm-random", "Generated sentences at random", generated=Pipeline("prior", "language_model")),
        Strategy("ae-random", "Sentences from a trained auto-encoder", generated=_latent("ae")),
        Strategy("vae-random", "Sentences from a trained VAE", generated=_latent("vae")),
        Strategy(
            "vae-boundary", "A VAE's sentences along a boundary walk", generated=_latent("vae", "latent_walk", True)
        ),
        Strategy("cvae-random", "Sentences of each class, from a VAE of the labelled items", generated=_latent("cvae")),
        Strategy("ssvae-random", "Sentences from a VAE that follows the classifier", generated=_latent("ssvae")),
        Strategy(
            "ssvae-confidence",
            "That VAE's sentences of uncertain class",
            generated=_latent("ssvae", "latent_uncertain"),
        ),
        Strategy("mixed", "A mix of real items and generated sentences", real=_HERDING, generated=_LM_BOUNDARY),
    )
}

STAND_INS = {"wait": None, "real": "auto", "generated": "lm-boundary"}  # by the setting `while_training`
ENDPOINT_GENERATOR = "endpoint"  # in place of a model's name
SMALL_POOL = 500  # items. Generated sentences add to what a pool of fewer can teach
FALLBACK = "fallback"  # recorded in place of a strategy when no query was ready
MAX_EMPTY_BATCHES = 8  # so many in a row with nothing new, and a generator is exhausted
CHECK = "check"  # recorded in place of a selector when a goal's check asked
UNIFORM = "uniform"  # likewise, for an item that was drawn to measure the model,
BY_HAND = "review"  # and for one that a researcher found
