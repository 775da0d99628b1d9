"""Suggestions and disagreements, put straight into the store."""

from sqlalchemy import select

from askwell.db import Database
from askwell.items.tables import Item
from askwell.projects.labels import labels_named
from askwell.projects.locking import locked
from askwell.settings import Settings
from askwell.suggestions import store
from askwell.suggestions.tables import Disagreement, SourceKind
from tests.data import numbered
from tests.harness import ok


def _session(project):
    site = project.person.installation
    if hasattr(site, "database"):
        return site.database.session()
    return Database(Settings(data_dir=site.data_dir, database_url=site.env.get("ASKWELL_DATABASE_URL")).url).session()


def imported(admin, count, **settings):
    """A project on which the worker has done nothing else, so every task is a draw or was queued by hand."""
    project = admin.create(**settings)
    ok(project.send(numbered(count)))
    admin.installation.settle(["import"])
    return project


def suggest(project, labels_for, source="machine"):
    """`labels_for` gives a text's label names, or None. Gives the source's id."""
    with _session(project) as db, locked(db, project.id) as row:
        items = db.execute(select(Item.id, Item.text).where(Item.project_id == project.id)).all()
        named = [(item_id, names) for item_id, text in items if (names := labels_for(text)) is not None]
        made = store.source_named(db, row, source, SourceKind.API)
        store.put(db, row, made, [store.Suggested(id_, labels_named(row, names), None) for id_, names in named])
        return made.id


def disagree(project, source_id, probabilities, label):
    """As the worker does. `probabilities` are by the item's id."""
    with _session(project) as db, locked(db, project.id) as row:
        predicted = labels_named(row, [label])
        db.add_all(
            Disagreement(source_id=source_id, item_id=item_id, label_ids=predicted, suggestion_probability=probability)
            for item_id, probability in probabilities.items()
        )
