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


def label_truthfully(project, count):
    """With the worker catching up after each answer. Gives the texts that were asked about."""
    texts = []
    for _ in range(count):
        task = project.task()
        texts.append(task["item"]["text"])
        ok(project.answer(task, TRUTH[texts[-1]]))
        project.person.installation.settle()
    return texts
