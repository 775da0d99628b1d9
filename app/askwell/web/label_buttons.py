"""The labelling screen's buttons. A project can have a thousand, so they are rendered once, and not for each task."""

from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from askwell.projects.keys import Keyed, keyed_labels, keyed_shortlist
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import LabelIndex
from askwell.web.rendering import macro

FEW = 10  # more labels than this get a search box


class Layout(NamedTuple):
    labels: int
    many: bool
    short: bool  # the names are short enough for a row of small buttons
    digits_search: bool  # a name starts with a digit, so a digit may start a search and must not answer by itself
    multiple: bool  # a button ticks its label, and does not answer
    newest_label_id: int


@lru_cache(maxsize=32)
def layout_of(index: LabelIndex, multiple: bool) -> Layout:
    labels = index.in_use
    many = len(labels) > FEW
    short = 4 < len(labels) <= FEW and all(len(label.name) < 9 and not label.description for label in labels)
    digits_search = many and any(label.name[0] in "0123456789" for label in labels)
    return Layout(len(labels), many, short, digits_search, multiple, index.newest_id)


def _button(layout: Layout, keyed: Keyed, disabled: bool, given: LabelSet | None) -> str:
    pressed = None if given is None and not layout.multiple else keyed.label.id in (given or ())
    return str(macro("labelling/_label_button.html", "label_button")(keyed, layout, disabled, pressed))


@lru_cache(maxsize=32)
def _buttons(
    index: LabelIndex, layout: Layout, beside_shortlist: bool, disabled: bool, given: LabelSet | None
) -> dict[int, str]:
    keyed = keyed_labels(index.in_use, beside_shortlist=beside_shortlist)
    return {each.label.id: _button(layout, each, disabled, given) for each in keyed}


def label_buttons(
    index: LabelIndex, layout: Layout, shortlist: list[int] | None, *, disabled: bool, given: LabelSet | None
) -> Markup:
    """The shortlist goes first. `given` is what a past task was answered with, and None for a new task."""
    shortlisted = keyed_shortlist(index.in_use, shortlist)
    likely = {each.label.id: _button(layout, each, disabled, given) for each in shortlisted}
    others = (html for id_, html in _buttons(index, layout, bool(likely), disabled, given).items() if id_ not in likely)
    return Markup("".join([*likely.values(), *others]))
