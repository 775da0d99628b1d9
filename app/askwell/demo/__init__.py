"""A project that is ready to label. Its 720 messages, and the labels beside them, are model-written."""

from pathlib import Path

from sqlalchemy.orm import Session

from askwell.db import exists, writing
from askwell.formats.reading import Options
from askwell.items import service as items
from askwell.items.tables import Import, Use
from askwell.projects.schemas import LabelIn, ProjectIn
from askwell.projects.service import create_project
from askwell.settings import Settings

_GUIDELINES = """\
These are messages to an imaginary bicycle shop. A language model wrote all of them for this demo.

Choose **the team that should answer**.

- If a message touches two subjects, choose the one that the customer wants acted on.
- A bike that arrived damaged is *delivery*. One that broke later is *repair*.
- **Reject** a message that makes no sense or fits no label. **Skip** one that you are unsure about.
"""

_DEMO = ProjectIn(
    name="Demo: bike shop messages",
    budget=100,
    guidelines=_GUIDELINES,
    labels=[
        LabelIn(name="delivery", description="Shipping, couriers, late or damaged parcels"),
        LabelIn(name="billing", description="Charges, invoices, refunds, payment"),
        LabelIn(name="repair", description="Something they own is broken or worn"),
        LabelIn(name="advice", description="Questions before buying"),
    ],
)


def add_demo(db: Session, settings: Settings) -> None:
    if exists(db, Import.user_id.is_(None)):  # only the demo is imported by nobody, whatever it is renamed to
        return
    with (Path(__file__).parent / "messages.csv").open("rb") as content:
        upload = items.store_upload(db, settings, name="messages.csv", content=content)
    draft = items.draft_import(settings, upload=upload, use=Use.POOL, options=Options(), user_id=None)
    with writing(db):
        project = create_project(db, given=_DEMO, settings=settings, user_id=None)
        items.start_import(db, project_id=project.id, draft=draft)
