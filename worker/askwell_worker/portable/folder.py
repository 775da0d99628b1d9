"""Writing and reading a model's folder."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.numpy import load_file, save_file

from askwell.errors import Invalid
from askwell.kinds import MODEL_MANIFEST, Kind
from askwell_worker.engine.arrays import Arrays, Vectors
from askwell_worker.engine.classifiers import CLASSIFIERS, Classifier, Linear
from askwell_worker.engine.classifiers.decision import Decision, SetDecision
from askwell_worker.engine.finetuning import load_text_classifier
from askwell_worker.engine.hub import fetch
from askwell_worker.engine.pretrained import Pretrained, load_encoder
from askwell_worker.engine.spaces import Encoder, words
from askwell_worker.engine.spaces.documents import DocumentEncoder
from askwell_worker.engine.spaces.learnt import LEARNT, arrays_of
from askwell_worker.portable.feature_code import save_feature_code

FORMAT = 2  # a model that needs none of its additions is still written in format 1
CLASSIFIER_FILE, WORDS_FILE = "classifier.safetensors", "words.safetensors"
_FOR_SELECTION = ("share_offsets", "thresholds", "penalty")  # of a classifier's arrays, those that give no score


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    classifier: str
    encoder: str
    classes: list[str]  # of the model's outputs
    labels: list[str]
    columns: list[str]  # a table's features, or those that are joined into a text
    focus_label: str | None
    threshold: float
    sharpness: float  # format 1's name for the inverse temperature
    unfrozen: bool = False  # it is fine-tuned, and from the encoder
    word_features: bool = False  # this and the next are what format 2 adds
    thresholds: list[float] | None = None  # by class, where an item has several labels

    @property
    def library(self) -> str:
        """The library that can load this model without Askwell, or else Askwell."""
        if self.classifier == "finetuned":
            return "sentence-transformers" if self.unfrozen else "transformers"
        plain = self.kind == Kind.TEXT and self.classifier == "linear" and self.encoder not in LEARNT
        return "sentence-transformers" if plain else "askwell"

    @property
    def requirements(self) -> list[str]:
        """The packages that `library` needs, for pip. Earlier versions often cannot read a later one's files."""
        if self.library == "askwell":
            return []
        return [*(f"{library}>={version(library)}" for library in sorted({self.library, "transformers"})), "torch"]

    @property
    def decision(self) -> Decision | SetDecision:
        if self.thresholds:
            return SetDecision(self.thresholds)
        focus = self.classes.index(self.focus_label) if self.focus_label else None
        return Decision(self.sharpness, focus, self.threshold)

    def write(self, folder: Path) -> None:
        """Other libraries know no temperature, so their models have it folded into the weights."""
        stored = asdict(self) | ({} if self.library == "askwell" else {"sharpness": 1.0})
        additions = {name: value for name in ("word_features", "thresholds") if (value := stored.pop(name))}
        stored |= additions | {"format": FORMAT if additions else 1}
        (folder / MODEL_MANIFEST).write_text(json.dumps(stored, indent=2), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            stored = json.loads((folder / MODEL_MANIFEST).read_bytes())
            if stored.pop("format") > FORMAT:
                raise Invalid("newer_model", "This model was written by a newer Askwell. Upgrade Askwell to use it.")
            return cls(**stored | {"kind": Kind(stored["kind"])})
        except (OSError, ValueError, KeyError, TypeError):
            raise Invalid(
                "not_a_model", f"That is not a model from Askwell: it has no readable {MODEL_MANIFEST}."
            ) from None


def _save_arrays(arrays: Arrays, file: Path) -> None:
    save_file({name: np.ascontiguousarray(part) for name, part in arrays.items()}, file)


def save_fitted(folder: Path, manifest: Manifest, encoder: Any, classifier: Classifier, pool: Vectors) -> None:
    """`pool` has some items' vectors, on which a head for the embedding alone is matched to one with word features."""
    if manifest.word_features:
        _save_arrays(arrays_of(encoder.words), folder / WORDS_FILE)
        encoder = encoder.sentences
    if manifest.library == "sentence-transformers" and isinstance(classifier, Linear):
        factor = manifest.sharpness
        classifier = Linear(classifier.classes, classifier.weights * factor, classifier.bias * factor)
        head = classifier.without_words(pool, words.WIDTH * manifest.word_features)
        encoder.save(folder, head=(head.weights, head.bias))
        if manifest.word_features:
            save_feature_code(folder)
    elif manifest.encoder in LEARNT:
        _save_arrays(arrays_of(encoder), folder / "encoder.safetensors")
    else:
        encoder.save(folder / "encoder")
    if manifest.library == "askwell" or manifest.word_features:
        _save_arrays(
            {name: part for name, part in vars(classifier).items() if name not in _FOR_SELECTION},
            folder / CLASSIFIER_FILE,
        )


def _load_encoder(folder: Path, manifest: Manifest, pretrained: Pretrained) -> Encoder:
    if manifest.encoder in LEARNT:
        return LEARNT[manifest.encoder](**load_file(folder / "encoder.safetensors"))
    with_head = manifest.library == "sentence-transformers"
    files = fetch(str(folder.absolute() / ("" if with_head else "encoder")))  # a relative path could be on the hub
    encoder: Any = load_encoder(files, manifest.kind, pretrained.chosen_device(), as_saved=True)
    if with_head:
        encoder.drop_head()
    if manifest.word_features:
        encoder = DocumentEncoder(encoder, words.Words(**load_file(folder / WORDS_FILE)))
    return cast(Encoder, encoder)


def load_scorer(folder: Path, manifest: Manifest, pretrained: Pretrained) -> Callable[[list[Any]], Vectors]:
    if manifest.library != "askwell" and not manifest.word_features:
        unfrozen = manifest.library == "sentence-transformers"
        return load_text_classifier(folder, pretrained.chosen_device(), unfrozen=unfrozen).scores
    classifier = CLASSIFIERS[manifest.classifier](**load_file(folder / CLASSIFIER_FILE))
    encoder = _load_encoder(folder, manifest, pretrained)
    return lambda contents: classifier.scores(encoder.encode(contents))
