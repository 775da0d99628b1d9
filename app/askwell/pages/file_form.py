"""The fields that say how a file is to be read, in the form for a new project and under Files."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import Depends, Form

from askwell.errors import Invalid
from askwell.formats.drafts import with_labels_as_suggestions
from askwell.formats.records import Options
from askwell.formats.sheet import MAX_ROWS
from askwell.formats.suggestion_cells import MachineColumns
from askwell.formats.text_choice import title_pairs
from askwell.items import uploads
from askwell.items.tables import Import, Upload, Use
from askwell.kinds import Kind
from askwell.settings import Settings
from askwell.text import Name, Note
from askwell.web.context import FormId

NOTHING_TICKED = "Tick the column that holds the text, or several."


@dataclass(frozen=True)
class _FileChoice:
    upload_id: int | None
    use: Use
    options: Options
    new_labels: list[str]
    checking: bool  # the file is a pool, whose labels come in as suggestions
    unticked: bool  # the user has taken away every text column, so none may be guessed

    def require_text_column(self) -> None:
        if self.unticked:
            raise Invalid("choose_text_column", NOTHING_TICKED)

    def draft(self, settings: Settings, upload: Upload, options: Options, *, user_id: int) -> Import:
        if self.checking:
            options = uploads.read_upload(settings, upload, with_labels_as_suggestions, options=options)
        return uploads.draft_import(settings, upload=upload, use=self.use, options=options, user_id=user_id)


def _in_order(ticked: list[str], before: list[str], moved_up: str | None) -> list[str]:
    """The columns keep the order that was shown. A newly ticked one goes last, or first if it is a title."""
    new = [column for column in ticked if column not in before]
    pairs = title_pairs([*ticked, "description"])  # which goes with any title, whatever the body is called
    titles = [title for title, _ in pairs if title in new]
    order = list(dict.fromkeys([*titles, *(column for column in before if column in ticked), *new]))
    if moved_up is not None and moved_up in order[1:]:
        at = order.index(moved_up)
        order.insert(at - 1, order.pop(at))
    return order


def _file_choice(
    upload_id: FormId = None,
    kind: Annotated[Kind, Form()] = Kind.TEXT,
    multiple: Annotated[bool, Form()] = False,
    use: Annotated[Use | Literal["check"], Form()] = Use.POOL,
    text_column: Annotated[list[str] | None, Form()] = None,
    shown_order: Annotated[list[str] | None, Form()] = None,
    move_up: Annotated[str | None, Form()] = None,
    label_column: Annotated[str | None, Form()] = None,
    suggestion_column: Annotated[str | None, Form()] = None,
    confidence_column: Annotated[str | None, Form()] = None,
    leave_out: Annotated[list[str] | None, Form()] = None,
    encoding: Annotated[Note | None, Form()] = None,
    header: Annotated[bool | None, Form()] = None,
    header_row: Annotated[int | None, Form(ge=1, le=MAX_ROWS)] = None,
    sheet: Annotated[Note | None, Form()] = None,
    add_label: Annotated[list[Name] | None, Form()] = None,
) -> _FileChoice:
    texts = _in_order(text_column or [], shown_order or [], move_up)
    header_row = None if header is False else header_row  # the row's number is still in its field
    # Likewise the confidence column, when the suggestion column has just been set to None.
    machine = MachineColumns(suggestion_column, None if suggestion_column == uploads.NO_COLUMN else confidence_column)
    options = uploads.options_of(texts, label_column, leave_out, encoding, header, sheet, header_row, machine)
    unticked = shown_order is not None and not texts
    return _FileChoice(
        upload_id,
        use if isinstance(use, Use) else Use.POOL,
        replace(options, kind=kind, multiple=multiple),
        new_labels=add_label if add_label and use != Use.POOL else [],
        checking=use == "check",
        unticked=unticked,
    )


FileChoice = Annotated[_FileChoice, Depends(_file_choice)]
