"""The kinds of project, and which encoders, strategies and classifiers fit each."""

from enum import StrEnum
from typing import Any

from askwell.errors import Invalid
from askwell.strategies import STRATEGIES


class Kind(StrEnum):
    TEXT = "text"
    TABLE = "table"
    IMAGE = "image"


Content = str | dict[str, Any] | bytes  # of an item of each kind: a text, a row's fields, or an image file

# Encoders that are learnt from a project's own items, and so need no download.
TFIDF, COLUMNS, PIXELS = "tfidf", "columns", "pixels"
OWN_ENCODERS = {Kind.TEXT: TFIDF, Kind.TABLE: COLUMNS, Kind.IMAGE: PIXELS}
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGER_ENCODER = "intfloat/e5-base-v2"
PHOTO_ENCODER = "facebook/dinov2-small"

MODEL_MANIFEST = "askwell.json"  # in a model's download, which names its kind, classes and columns


def default_encoder(kind: Kind, for_text: str) -> str:
    return for_text if kind == Kind.TEXT else OWN_ENCODERS[kind]


def strategies_for(kind: Kind, *, multiple: bool = False) -> list[str]:
    fitting = {name: strategy for name, strategy in STRATEGIES.items() if kind == Kind.TEXT or not strategy.generated}
    return [name for name, strategy in fitting.items() if strategy.serves_sets or not multiple]


def _require_fit_for_sets(kind: Kind, strategy: str, classifier: str) -> None:
    if strategy in STRATEGIES and strategy not in (fitting := strategies_for(kind, multiple=True)):
        raise Invalid(
            "needs_one_label",
            f"The strategy {strategy} works between classes, so it needs one label an item."
            f" With several, choose among {', '.join(fitting)}.",
        )
    if classifier == "nearest":
        raise Invalid("needs_one_label", "The classifier nearest needs one label an item. With several, use linear.")


def require_fit(kind: Kind, *, strategy: str, encoder: str, classifier: str, multiple: bool) -> None:
    own = OWN_ENCODERS[kind]
    if strategy in STRATEGIES and strategy not in (fitting := strategies_for(kind)):
        raise Invalid(
            "wrong_kind",
            f"The strategy {strategy} writes sentences, so it does not fit {kind} projects."
            f" Choose among {', '.join(fitting)}.",
        )
    if encoder != own and (kind == Kind.TABLE or encoder in OWN_ENCODERS.values()):
        pretrained = "" if kind == Kind.TABLE else ", or a pretrained model"
        raise Invalid("wrong_kind", f"The encoder {encoder!r} does not fit {kind} projects. Use {own}{pretrained}.")
    if classifier == "finetuned" and kind != Kind.TEXT:
        raise Invalid("wrong_kind", f"Only text can be fine-tuned on. For {kind} projects, use linear or nearest.")
    if multiple:
        _require_fit_for_sets(kind, strategy, classifier)
