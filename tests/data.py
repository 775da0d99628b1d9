import random

from tests.harness import DEMO_FILE, as_csv, ok, read_labelled

DEMO = read_labelled(DEMO_FILE)
TRUTH = dict(DEMO)
CLASSES = sorted(set(TRUTH.values()))


def numbered(count):
    return as_csv([[f"Item number {number}"] for number in range(count)], ["text"])


def with_items(admin, count, **settings):
    project = admin.create(**settings)
    assert project.load(numbered(count))["added"] == count
    return project


def themes_of(project, **query):
    """The first request has the worker find them."""
    project.results("/themes", **query)
    site = project.person.installation
    site.settle()
    site.sql("UPDATE jobs SET retry_at = NULL WHERE kind = 'themes'")  # it may be resting, after a look for vectors
    site.settle()
    reply = ok(project.call("GET", "/themes", params=query))
    assert reply["state"] == "ready", reply
    return reply["results"]


def label_truthfully(project, count):
    """With the worker catching up after each answer. Gives the texts that were asked about."""
    texts = []
    for _ in range(count):
        task = project.task()
        texts.append(task["item"]["text"])
        ok(project.answer(task, TRUTH[texts[-1]]))
        project.person.installation.settle()
    return texts


# A language small enough for a tiny generator to learn in seconds. It has far more sentences than TOY holds.
MOODS = {
    "good": ["lovely", "superb", "great"],
    "bad": ["awful", "dreadful", "boring"],
    "odd": ["strange", "weird", "curious"],
}
TINY = {
    **{"latent_size": 8, "hidden_size": 64, "embedding_size": 32, "vocabulary": 500, "max_tokens": 20},
    **{"epochs": 16, "warm_epochs": 2, "batch_size": 16, "learning_rate": 0.01, "dropout": 0, "word_dropout": 0.3},
    **{"kl_midpoint": 16, "kl_slope": 0.003},
}


def _toy_sentence(rng):
    mood = rng.choice(list(MOODS))
    who = rng.choice(["i", "we", "they", "critics", "children", "friends"])
    verb = rng.choice(["found", "called", "thought", "judged", "declared"])
    thing = rng.choice(["film", "book", "play", "song", "meal", "hotel", "match", "garden"])
    when = rng.choice(["today", "yesterday", "again", "tonight", "overall", "once"])
    return f"{who} {verb} {rng.choice(['the', 'this', 'that', 'your'])} {thing} {rng.choice(MOODS[mood])} {when}", mood


TOY = list(dict(_toy_sentence(random.Random(number)) for number in range(240)).items())


def _plant(number):
    rng, at = random.Random(number), number % 3
    height, leaves = f"{rng.gauss(10 + 20 * at, 4):.1f}", "" if number % 10 == 0 else str(rng.randint(1, 9))
    return [f"P{number}", height, leaves, rng.choice(["clay", "sand"]), SPECIES[at]]


SPECIES = ("fern", "reed", "vine")
PLANT_COLUMNS = ("id", "height", "leaves", "soil", "species")
PLANTS = [_plant(number) for number in range(120)]
SPECIES_OF = {tuple(row[1:4]): row[4] for row in PLANTS}
