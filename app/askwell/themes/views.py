"""Themes, as the API and the page show them."""

from collections import defaultdict
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Select, case, func, select
from sqlalchemy.orm import Session

from askwell.items.tables import Item, Status, published
from askwell.jobs.tables import Job, JobState
from askwell.projects.label_sets import NO_LABELS
from askwell.projects.tables import Project
from askwell.text import Input, Name, OrBlank
from askwell.themes.service import MAX_THEMES, labels_of
from askwell.themes.tables import Among, Clustering, Theme, ThemeItem

EXAMPLES = 4
EXAMPLE_CHARACTERS = 1000
WITHOUT_A_LABEL = (Item.status == Status.REJECTED) | (Item.label_ids == NO_LABELS)

State = Literal["finding", "ready", "failed"]


class FindIn(Input):
    among: Among = Among.ALL
    count: Annotated[
        Annotated[int, Field(ge=1, le=MAX_THEMES)] | None,
        OrBlank,
        Field(description="How many themes to find. By default it grows with the items."),
    ] = None


class ThemeLabelIn(Input):
    name: Annotated[Name, Field(description="Of one of the project's labels, or of a new one.")]


class Example(BaseModel):
    id: int
    text: str = Field(description="Its first 1,000 characters. Empty for a table's row or an image.")


class ThemeOut(BaseModel):
    id: int
    words: list[str] = Field(description="What sets it apart, the most telling first. Images have none.")
    items: int = Field(description="How many it has.")
    rejected: int = Field(description="Those of them that people rejected, or said that no label applies to.")
    examples: list[Example] = Field(description="Its most typical items.")
    mixed: bool = Field(description="It holds the items that fit no other theme, and comes last.")
    labels: list[str] = Field(description="That its items are suggested for.")


class ThemesOut(BaseModel):
    results: list[ThemeOut] = Field(description="The largest first. Among the doubtful items, the most rejected.")
    next: None = None
    state: State
    error: str | None


def _members(project: Project, among: Among) -> Select[ThemeItem]:
    own = select(Theme.id).where(Theme.project_id == project.id, Theme.among == among)
    return select(ThemeItem).join(Item).where(ThemeItem.theme_id.in_(own), published())


def _examples(db: Session, project: Project, among: Among) -> dict[int, list[Example]]:
    """Ranks have gaps where a file was removed."""
    place = func.row_number().over(partition_by=ThemeItem.theme_id, order_by=ThemeItem.rank).label("place")
    ranked = _members(project, among).with_only_columns(ThemeItem.theme_id, ThemeItem.item_id, place).subquery()
    first = select(ranked.c.theme_id, Item.id, Item.text).join_from(ranked, Item, Item.id == ranked.c.item_id)
    examples = defaultdict[int, list[Example]](list)
    for theme_id, item_id, text in db.execute(first.where(ranked.c.place <= EXAMPLES).order_by(ranked.c.place)):
        examples[theme_id].append(Example(id=item_id, text=text[:EXAMPLE_CHARACTERS]))
    return examples


def _themes(db: Session, project: Project, among: Among) -> list[ThemeOut]:
    rejected = func.count(case((WITHOUT_A_LABEL, 1)))
    counts = _members(project, among).with_only_columns(ThemeItem.theme_id, func.count(), rejected)
    sizes = {theme_id: sizes for theme_id, *sizes in db.execute(counts.group_by(ThemeItem.theme_id))}
    examples = _examples(db, project, among)
    found = [
        ThemeOut(
            id=theme.id,
            words=theme.words,
            items=sizes[theme.id][0],
            rejected=sizes[theme.id][1],
            examples=examples[theme.id],
            mixed=theme.mixed,
            labels=project.label_index.names_of(labels_of(project, theme)),
        )
        for theme in db.scalars(select(Theme).where(Theme.id.in_(sizes)))
    ]
    by_rejections = among == Among.DOUBTFUL
    return sorted(found, key=lambda theme: (theme.mixed, -theme.rejected * by_rejections, -theme.items, theme.id))


def _last_job(db: Session, project: Project, among: Among) -> Job | None:
    own = select(Clustering.job_id).where(Clustering.project_id == project.id, Clustering.among == among)
    return db.scalar(select(Job).where(Job.id.in_(own)))


def is_finding(db: Session, project: Project, among: Among) -> bool:
    job = _last_job(db, project, among)
    return job is not None and job.state in (JobState.QUEUED, JobState.RUNNING)


def themes_of(db: Session, project: Project, among: Among) -> ThemesOut:
    """While themes are being found, these are the ones from before."""
    finding = is_finding(db, project, among)
    error = job.error if (job := _last_job(db, project, among)) else None
    state: State = "finding" if finding else "failed" if error else "ready"
    return ThemesOut(results=_themes(db, project, among), state=state, error=error)


def proposed_name(theme: ThemeOut) -> str:
    """Its first phrase, or else its first two words."""
    first = [] if theme.mixed else theme.words[:2]
    phrases = [term for term in first if " " in term]
    return " ".join(phrases[:1] or first)
