"""Labels with a few examples each, as people type them to start a project with no file."""

import re

from askwell.errors import Invalid
from askwell.projects.label_list import parse_label

MAX_EXAMPLES = 1000
_BULLET = re.compile(r"^(?:[-–—*•]|\d{1,3}[.)]\s)\s*")


def parse_examples(typed: str) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """Gives the labels, and the examples as items. A line that starts with a dash is an example of the label above."""
    labels: list[dict[str, str]] = []
    items = []
    for line in filter(None, map(str.strip, typed.splitlines())):
        if not _BULLET.match(line):
            labels.append(parse_label(line))
        elif not labels:
            raise Invalid("no_labels", "Start with a label's name, with no dash or number before it.")
        elif text := _BULLET.sub("", line):
            items.append({"text": text, "label": labels[-1]["name"]})
    if len(items) > MAX_EXAMPLES:
        raise Invalid("too_many", f"That is over {MAX_EXAMPLES:,} examples. Upload them as a file.")
    shown = {item["label"] for item in items}
    if bare := next((label["name"] for label in labels if label["name"] not in shown), None):
        raise Invalid(
            "no_examples", f"The label {bare[:100]!r} has no example. Write some below it, each after a dash."
        )
    if len(labels) < 2:
        raise Invalid("no_labels", "Write at least two labels, each with an example.")
    return labels, items
