"""Where generated sentences are worth mixing in, as docs/benchmarks.md measures it."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from askwell.items.service import imports_in
from askwell.items.tables import ImportState, Use
from askwell.kinds import TFIDF, Kind
from askwell.projects.tables import Project, ProjectState
from askwell.strategies import SMALL_POOL

MIN_SPARE_BUDGET = 20  # answers
RARE = 0.25  # of an equal share of the labelled items,
MIN_EQUAL_SHARE = 12  # once that is so many items


def why_generation_pays(db: Session, project: Project, label_counts: Mapping[str, int]) -> str | None:
    """A sentence with the reason, for a project that could mix them in and does not."""
    plain = project.kind == Kind.TEXT and project.strategy == "auto" and project.encoder != TFIDF
    if not plain or project.multiple or project.stored_goal or project.state != ProjectState.ACTIVE:
        return None
    files = [file for file in imports_in(db, project.id, ImportState.DONE) if file.use != Use.TEST]
    if not (files and label_counts) or any(file.language not in (None, "English") for file in files):
        return None
    if project.item_count < SMALL_POOL and project.total >= project.item_count + MIN_SPARE_BUDGET:
        return f"The project has only {project.item_count:,} items, so they will run out before the budget does."
    labelled = sum(label_counts.values())
    equal_share = labelled / len(label_counts)
    rarest = min(label_counts, key=label_counts.__getitem__)
    is_rare = equal_share >= MIN_EQUAL_SHARE and label_counts[rarest] < min(RARE * equal_share, MIN_EQUAL_SHARE)
    if is_rare and project.remaining >= MIN_SPARE_BUDGET:
        return f"Only {label_counts[rarest]:,} of the {labelled:,} labelled items have the label “{rarest}”."
    return None
