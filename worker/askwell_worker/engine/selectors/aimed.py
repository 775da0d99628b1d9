import numpy as np

from askwell_worker.engine.arrays import nearest
from askwell_worker.engine.clarity import share_to_prompt_with
from askwell_worker.engine.view import PROMPT_ITEMS, Point, Points, View

SCANNED = 20_000
MIN_MEMBERS = 4
NEIGHBOURHOOD = 3 * PROMPT_ITEMS  # the very nearest items are so alike that a model would only repeat them


def select(view: View) -> Points:
    """An item of one class, moved onto the boundary, with some of that class's nearest items behind it.

    The fewer examples a class has, the more often it is chosen. Its items are the surest of its imported examples and
    of the pool items that the classifier gives to it. Generated examples fill up a prompt that those leave short.
    """
    if (classifier := view.classifier_or_zero_shot) is None:
        return
    unlabelled = np.setdiff1d(view.corpus[:SCANNED], view.labelled)
    probabilities = classifier.probabilities(view.vectors[unlabelled])
    imported = ~np.isin(view.labelled, view.generated)
    sure_share = share_to_prompt_with(view)
    weights = 1 / (1 + (view.labels[:, None] == classifier.classes).sum(axis=0))
    weights += weights.sum() * (classifier.classes == view.focus)
    while True:
        at = view.rng.choice(len(weights), p=weights / weights.sum())
        label = int(classifier.classes[at])
        examples = view.labelled[imported & (view.labels == label)]
        predicted = max(np.count_nonzero(probabilities.argmax(axis=1) == at), MIN_MEMBERS - len(examples))
        members = np.concatenate([examples, unlabelled[(-probabilities[:, at]).argsort()[:predicted]]])
        surest = (-classifier.leads(view.vectors[members], label)).argsort(kind="stable")
        members = members[surest[: max(2 * PROMPT_ITEMS, int(sure_share * len(members)))]]
        point = classifier.onto_boundary(view.vectors[view.rng.choice(members if len(members) else view.corpus)])
        near = nearest(view.vectors, members, point, NEIGHBOURHOOD) if len(members) else members
        generated = view.labelled[~imported & (view.labels == label)]
        basis = np.concatenate([view.rng.permutation(near), view.rng.permutation(generated)])[:PROMPT_ITEMS]
        yield Point(point, tuple(view.rng.permutation(basis).tolist()), label=label)
