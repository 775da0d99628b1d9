"""A project with no file: its labels' descriptions and a few examples, then answers about generated sentences.

python -m benchmarks.no_file --data FOLDER
"""

from dataclasses import replace

import numpy as np

from askwell_worker.simulation.command import play
from benchmarks.labeller import labeller_for
from benchmarks.texts import changed, experiment_for, held_out, mean_and_spread, parser_of, print_table

# The descriptions are model-written. The ten intents were drawn at random.
DESCRIPTIONS = {
    "trec": {
        "abbreviation": "asks for an abbreviation, or what one stands for",
        "description": "asks for a definition, a reason or how something is done",
        "entity": "asks for a thing, such as an animal, a food, a product or a work",
        "human": "asks for a person or a group of people",
        "location": "asks for a place",
        "number": "asks for a number, an amount or a date",
    },
    "banking77": {
        "activate_my_card": "how to activate a new card",
        "age_limit": "how old one must be to have an account",
        "automatic_top_up": "topping up the account automatically",
        "card_delivery_estimate": "how long a card takes to arrive",
        "card_swallowed": "a cash machine kept the card",
        "change_pin": "how or where to change the PIN",
        "extra_charge_on_statement": "an unexplained small charge on the statement",
        "lost_or_stolen_phone": "the phone with the app is lost or stolen",
        "top_up_by_card_charge": "the fee for topping up by card",
        "topping_up_by_card": "adding money by card, or a card top-up that does not show",
    },
}


def described(whole, descriptions):
    """The items of these labels alone."""
    kept = np.array([whole.data.names.index(name) for name in descriptions])
    experiment = changed(whole, rows=np.flatnonzero(np.isin(whole.data.labels, kept)))
    data = experiment.data
    test = np.flatnonzero(np.isin(data.test_labels, kept))
    data = replace(
        data,
        names=[*descriptions],
        descriptions=descriptions,
        labels=kept.searchsorted(data.labels),
        test_contents=[data.test_contents[row] for row in test],
        test_labels=kept.searchsorted(data.test_labels[test]),
    )
    return replace(experiment, data=data, test_vectors=experiment.test_vectors[test])


def with_examples(experiment, number, examples, answers):
    """Each run has other examples, and they are all that its project holds."""
    order = np.random.default_rng(number).permutation(len(experiment.vectors))
    labels = experiment.data.labels[order]
    rows = np.concatenate([order[labels == label][:examples] for label in range(len(experiment.data.names))])
    return changed(experiment, rows=rows, seed_size=len(rows), budget=len(rows) + answers, random_seed=number)


def main():
    parser = parser_of(__doc__, sets=[*DESCRIPTIONS], runs=3)
    parser.add_argument("--examples", type=int, default=3, help="of each label")
    parser.add_argument("--answers", type=int, default=100)
    given, rows = parser.parse_args(), []
    for name in given.sets:
        whole = described(experiment_for(given, name, whole=True), DESCRIPTIONS[name])
        whole = changed(whole, labeller=labeller_for(whole, name))
        whole = held_out(whole) if given.validation else whole
        projects = (with_examples(whole, number, given.examples, given.answers) for number in range(given.runs))
        results = [play(project, "lm-boundary", runs=1, classifier="linear") for project in projects]
        before, after = (np.array([100 * of["runs"][0]["curve"][at]["accuracy"] for of in results]) for at in (0, -1))
        rejected = np.mean([result["rejected"] for result in results])
        rows.append([name, *map(mean_and_spread, (before, after, after - before)), f"{rejected:.0%}"])
    print_table(["set", "descriptions and examples", f"after {given.answers} answers", "gain", "rejected"], rows)


if __name__ == "__main__":
    main()
