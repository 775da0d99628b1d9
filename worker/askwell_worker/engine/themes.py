"""Themes: k-means clusters of items, each with the words that set it apart."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from askwell.formats.columns import as_text
from askwell.formats.profile import CATEGORY, Column, profile_of
from askwell_worker.engine.arrays import Rows, Values, Vectors, nearest_among
from askwell_worker.engine.ngrams import words

READ_CHARACTERS = 600  # of a text. Its start says what it is about
MAX_TERMS = 20_000
MIN_PRUNED = 50  # items, from which a term that only one of them has is left out
WIDTH = 96  # of the word features, and of the embedding beside them
WORD_WEIGHT = 0.7
NEIGHBOURS = 8
MIN_COSINE = 0.3  # of an item with its cluster's centre
MAX_DEFAULT_COUNT = 50
WORDS_SHOWN = 8
FEW = 4  # items, of which one alone may give a word
PHRASE_BONUS = 1.5  # a phrase is rarer than its words, and says more
STEM_LENGTH = 4

_TOPICAL = {"amount", "back", "bill", "call", "fire", "interest", "move", "name", "system", "top", "up"}
_OF_CONTRACTIONS = {"aren", "couldn", "didn", "doesn", "don", "hasn", "haven", "isn", "ll", "ve", "wasn", "won"}
_EMPTY = {"did", "does", "doing", "dont", "cant", "got", "hello", "hi", "just", "know", "like", "need", "tell", "want"}
_STOP_WORDS = (ENGLISH_STOP_WORDS - _TOPICAL) | _OF_CONTRACTIONS | _EMPTY


class Cluster(NamedTuple):
    words: list[str]
    members: Rows  # the most typical first
    mixed: bool = False  # the items that fit no other cluster


def _is_telling(word: str) -> bool:
    return word not in _STOP_WORDS and not word.isdigit() and (len(word) > 1 or not word.isascii())


def _shown_terms(found: list[str]) -> set[str]:
    """Words, and pairs of them. A script without spaces comes as single characters, which are joined without one."""
    pairs = (pair for pair in pairwise(found) if all(map(_is_telling, pair)))
    phrases = (("" if len(first) == len(second) == 1 else " ").join([first, second]) for first, second in pairs)
    return {*filter(_is_telling, found), *phrases}


def _clustered_terms(found: list[str]) -> set[str]:
    """Words and their stems. Pairs made the clusters worse."""
    telling = {*filter(_is_telling, found)}
    return telling | {f"{word[:STEM_LENGTH]}-" for word in telling if len(word) >= STEM_LENGTH}


def _counted(terms: Sequence[Collection[str]]) -> tuple[Any, list[str]]:
    """A sparse (items, terms) matrix of ones, and its terms."""
    counter = CountVectorizer(
        analyzer=list, min_df=2 if len(terms) >= MIN_PRUNED else 1, max_features=MAX_TERMS, dtype=np.float32
    )
    try:
        return counter.fit_transform(terms), counter.get_feature_names_out().tolist()
    except ValueError:  # no term is left
        return CountVectorizer(analyzer=list, vocabulary=[""], dtype=np.float32).transform(terms), [""]


def _reduced(matrix: Any) -> Vectors:
    _, _, axes = randomized_svd(matrix, min(WIDTH, *matrix.shape), n_iter=3, random_state=0)
    return np.asarray(normalize(matrix @ axes.T), np.float32)


def _text_vectors(found: list[list[str]], embedded: Rows, embeddings: Vectors) -> Vectors:
    """Word features, beside what ridge regression on the words predicts of each text's embedding.

    So a sample of embeddings is enough to bring texts with different words for one thing together.
    """
    weighted = TfidfTransformer().fit_transform(_counted([*map(_clustered_terms, found)])[0])
    if not len(embedded):
        return _reduced(weighted)
    ridge = Ridge(alpha=0.5, fit_intercept=False, solver="cholesky")
    ridge.fit(weighted[embedded], embeddings - embeddings.mean(axis=0))
    return np.hstack([_reduced(normalize(ridge.predict(weighted))), WORD_WEIGHT * _reduced(weighted)])


def _grouped(vectors: Vectors, count: int | None) -> list[Cluster]:
    """Each item is first moved to the mean of its neighbours, which evens out the noise of single short texts."""
    size = len(vectors)
    count = min(size, count or min(MAX_DEFAULT_COUNT, round((size / 2) ** 0.5)))
    centred = np.asarray(normalize(vectors - vectors.mean(axis=0)), np.float32)
    near = nearest_among(centred, centred, max(1, min(NEIGHBOURS, size // (3 * count))))
    smoothed = normalize(sum(centred[column] for column in near.T))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct items than themes give fewer themes
        means = KMeans(count, n_init=2, max_iter=50, random_state=0).fit(smoothed)
    # k-means puts every item somewhere, which would bury one or two good themes under all that is like nothing else.
    fits = np.einsum("nd,nd->n", centred, normalize(means.cluster_centers_)[means.labels_]) >= MIN_COSINE
    fits &= vectors.any(axis=1)  # texts with no telling word have only that in common
    numbers = np.where(fits | (count == 1), means.labels_, -1)
    groups = {int(number): np.flatnonzero(numbers == number) for number in np.unique(numbers)}
    return [Cluster([], _most_typical_first(centred, group), number < 0) for number, group in groups.items()]


def _most_typical_first(vectors: Vectors, group: Rows) -> Rows:
    """The items nearest to the centre are often copies of one another, so repeats come later."""
    closeness = vectors[group] @ vectors[group].mean(axis=0)
    ranked = group[(-closeness).argsort(kind="stable")]
    front = vectors[ranked[:100]]
    repeats = np.tril(front @ front.T > 0.9, -1).any(axis=1)
    return np.concatenate([ranked[:100][repeats.argsort(kind="stable")], ranked[100:]])


def _distinct(terms: Iterator[str]) -> Iterator[str]:
    """Leaves out a term whose words are all there already, perhaps in another form."""
    seen: set[str] = set()
    for term in terms:
        if (stems := {word.removesuffix("s")[: STEM_LENGTH + 2] for word in words(term)}) - seen:
            seen |= stems
            yield term


def _described(groups: list[Cluster], terms: Sequence[Collection[str]], *, phrases: bool) -> list[Cluster]:
    """A term scores by its share of the cluster's items, times the log of how much commoner it is there."""
    counts, names = _counted(terms)
    overall: Values = np.asarray(counts.mean(axis=0)).ravel()
    bonus = np.array([PHRASE_BONUS if phrases and len(words(name)) > 1 else 1 for name in names])
    clusters = []
    for _, group, mixed in groups:
        share: Values = np.asarray(counts[group].mean(axis=0)).ravel()
        lift = np.log((share + 1e-6) / (overall + 1e-6)) if len(groups) > 1 else 1
        shared = (share * len(group)).round() >= (2 if len(group) > FEW else 1)
        scores = np.where(shared, share * lift * bonus, 0)
        best = (names[at] for at in (-scores).argsort(kind="stable") if scores[at] > 0)
        clusters.append(Cluster([*islice(_distinct(best) if phrases else best, WORDS_SHOWN)], group, mixed))
    return clusters


def themes_of_texts(texts: Sequence[str], embedded: Rows, embeddings: Vectors, count: int | None) -> list[Cluster]:
    """`embedded` are the positions of the texts that `embeddings` are of. There may be none."""
    found = [words(text[:READ_CHARACTERS]) for text in texts]
    groups = _grouped(_text_vectors(found, embedded, embeddings), count)
    return _described(groups, [*map(_shown_terms, found)], phrases=True)


def _cell_term(column: Column, cell: str) -> str | None:
    if column.kind == CATEGORY:
        return f"{column.name}: {cell[:40]}" if cell else None
    position = column.place_of(cell).position
    if position is None or 1 / 3 <= position <= 2 / 3:
        return None
    return f"{'low' if position < 1 / 3 else 'high'} {column.name}"


def themes_of_rows(rows: Sequence[dict[str, Any]], vectors: Vectors, count: int | None) -> list[Cluster]:
    """A row's words are its categories, and the columns in which it is in the top or the bottom third."""
    columns = profile_of(rows)
    terms = [{*filter(None, (_cell_term(column, as_text(row[column.name])) for column in columns))} for row in rows]
    return _described(_grouped(vectors, count), terms, phrases=False)


def themes_of_images(vectors: Vectors, count: int | None) -> list[Cluster]:
    return _grouped(vectors, count)


def least_fitting(scores: Vectors, share: float) -> Rows:
    """The share of the items whose best label scores lowest. A small margin would find where two labels meet."""
    return np.argsort(scores.max(axis=1), kind="stable")[: round(share * len(scores))]
