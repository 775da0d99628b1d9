"""Whether a file is unlike what was labelled: a classifier two-sample test (Lopez-Paz and Oquab 2017).

A strategy chooses unusual items on purpose, so any file differs from the labelled items themselves. A file is therefore
compared with random items of the files that the labelled ones came from, each file in proportion to its labels.

The features must not have been learnt from the texts. Those that an encoder was fitted to have other vectors than later
ones, so every later file would differ.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import hypergeom
from sklearn.feature_extraction.text import HashingVectorizer

from askwell.file_comparison import MIN_ITEMS, NEWEST_FILES, ORDINARY_SHARE, Comparison, Likeness
from askwell_worker.engine.arrays import Floats, Ids, Vectors
from askwell_worker.engine.ngrams import words
from askwell_worker.engine.pool import Pool

FILE_SAMPLE, REFERENCE_SAMPLE = 500, 1000
RIDGE_PENALTY = 3.0  # for vectors whose mean square distance from their centre is 1
UNLIKE_SHARE = 0.15  # of unusual items. A large file differs significantly in ways that do not matter
SIGNIFICANCE = 0.001
LEARNT_SHARE = 0.2  # of the labelled items
SHOWN_ITEMS = 3
HASHED_WIDTH, HASHED_CHARACTERS = 512, 2000

FeaturesOf = Callable[[Ids], Vectors]


def hashed_words(texts: Sequence[str]) -> Vectors:
    """Features for a project whose encoder is learnt from its texts."""
    hashing = HashingVectorizer(analyzer=lambda text: set(words(text[:HASHED_CHARACTERS])), n_features=HASHED_WIDTH)
    return np.asarray(hashing.transform(texts).toarray(), np.float32)


def _held_out_scores(own: Vectors, reference: Vectors) -> Floats:
    """How much each item, the file's first, looks like one of the file, to a ridge classifier that has not seen it."""
    features = np.vstack([own, reference]).astype(np.float64)
    features -= features.mean(axis=0)
    features /= np.sqrt(np.square(features).sum(axis=1).mean()) or 1
    if features.shape[1] > len(features):  # the same inner products, in fewer dimensions
        features = np.linalg.qr(features.T).R.T
    targets = (np.arange(len(features)) < len(own)) - len(own) / len(features)
    solved = features @ np.linalg.inv(features.T @ features + RIDGE_PENALTY * np.eye(features.shape[1]))
    leverage = (solved * features).sum(axis=1)
    scores: Floats = (solved @ (features.T @ targets) - leverage * targets) / (1 - leverage)
    return scores


def _compare(features_of: FeaturesOf, own: Ids, reference: Ids) -> Comparison:
    """An item is unusual if it scores higher than 95% of the reference. Fisher's exact test says if too many do."""
    scores = _held_out_scores(features_of(own), features_of(reference))
    unusual = scores > np.quantile(scores[len(own) :], 1 - ORDINARY_SHARE)
    count = int(unusual[: len(own)].sum())
    p_value = hypergeom.sf(count - 1, len(scores), int(unusual.sum()), len(own))
    unlike = count >= UNLIKE_SHARE * len(own) and p_value < SIGNIFICANCE
    highest = own[(-scores[: len(own)]).argsort()[:SHOWN_ITEMS]]
    return Comparison(Likeness.UNLIKE if unlike else Likeness.LIKE, count / len(own), highest.tolist())


def _reference(files: Sequence[Ids], labelled: Sequence[int]) -> Ids:
    """As many items as keep the proportions of the labels. Each file's items are in a random order."""
    sources = [(items, labels) for items, labels in zip(files, labelled, strict=True) if labels]
    per_label = min([REFERENCE_SAMPLE / max(1, sum(labelled)), *(len(items) / labels for items, labels in sources)])
    return np.concatenate([np.empty(0, np.int64), *(items[: round(per_label * labels)] for items, labels in sources)])


def compare_files(pool: Pool, labelled_ids: Ids, features_of: FeaturesOf) -> dict[int, Comparison]:
    """By the import's id, for the newest files that brought pool items. An only file has nothing to compare with."""

    def embedded(ids: Ids) -> Ids:
        return ids[pool.embeddings.rows_of(ids) >= 0]

    item_ids = pool.item_ids
    if item_ids.files is None:
        return {}
    files = [*(item_ids.pool[positions] for positions in item_ids.by_file), item_ids.seed]
    is_labelled = np.isin(item_ids.pool, labelled_ids)
    labelled = [*(int(is_labelled[positions].sum()) for positions in item_ids.by_file), len(item_ids.seed)]
    found = {}
    for at, positions in list(enumerate(item_ids.by_file))[-NEWEST_FILES:]:
        own = embedded(files[at][:FILE_SAMPLE])
        reference = embedded(_reference(files, [*labelled[:at], 0, *labelled[at + 1 :]]))
        if labelled[at] > LEARNT_SHARE * sum(labelled) or labelled[at] == len(positions):
            comparison = Comparison(Likeness.LEARNT)
        elif min(len(own), len(reference)) < MIN_ITEMS:
            comparison = Comparison(Likeness.TOO_FEW)
        else:
            comparison = _compare(features_of, own, reference)
        found[int(item_ids.files[positions[0]])] = comparison
    return found
