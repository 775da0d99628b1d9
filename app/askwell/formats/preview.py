"""What an import of a file would find, for the form and for `askwell preview`."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from askwell.formats.records import Reading, Record
from askwell.formats.sheet import MAX_ROWS, Problem
from askwell.formats.warnings import Tally, warnings_of
from askwell.text import fold

SHOWN = 5
_COUNTED_CELLS = 1_000_000  # about a second of reading
_COUNTING_SECONDS = 2  # if the cells are long
MAX_LABELS_COUNTED = 10_000  # a column of ids is not kept in memory
_LABEL_CHARACTERS = 300  # more than a label's name can have


@dataclass
class Preview:
    record_count: int = 0
    problem_count: int = 0
    records: list[Record] = field(default_factory=list)  # the first few
    problems: list[Problem] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)  # under their first spelling
    suggested_labels: Counter[str] = field(default_factory=Counter)  # likewise
    several: Record | None = None  # the first that has more than one label
    whole: bool = True  # all rows were counted
    labelled: int = 0  # rows that gave a label
    suggested: int = 0  # rows that gave a suggestion
    warnings: list[str] = field(default_factory=list)


def suggestion_in_words(record: Record) -> str:
    if record.suggestion is None:
        return ""
    names = "; ".join(record.suggestion)[:_LABEL_CHARACTERS] or "None applies"
    return names if record.confidence is None else f"{names} ({record.confidence:.0%})"


def preview(reading: Reading, *, limit: int | None = None, seconds: float = math.inf) -> Preview:
    """Counts up to `limit` rows, for up to `seconds` of the processor's time."""
    deadline = time.process_time() + seconds
    found = Preview()
    tally = Tally.for_labels(reading.options.labels)
    spelling: dict[str, str] = {}
    for at, record in enumerate(reading.records(glancing=True)):
        if at == limit or (at % 64 == 63 and time.process_time() > deadline):
            found.whole = tally.whole = False
            break
        tally.add(record)
        if isinstance(record, Problem):
            found.problem_count += 1
            found.problems += [record][: SHOWN - len(found.problems)]
        else:
            found.record_count += 1
            found.several = found.several or (record if len(record.labels) > 1 else None)
            for counts, labels in ((found.labels, record.labels), (found.suggested_labels, record.suggestion or ())):
                for label in labels if len(counts) < MAX_LABELS_COUNTED else ():
                    counts[spelling.setdefault(fold(label), label[:_LABEL_CHARACTERS])] += 1
    counted = islice(reading.records(), found.record_count + found.problem_count if found.record_count else 0)
    found.records = [*islice((record for record in counted if isinstance(record, Record)), SHOWN)]
    found.labelled = tally.labelled
    found.suggested = tally.suggested
    found.warnings = warnings_of(reading, tally)
    return found


def preview_start(reading: Reading, most_rows: int = MAX_ROWS) -> Preview:
    """Counts as many rows as a request can wait for."""
    limit = min(most_rows, _COUNTED_CELLS // max(10, len(reading.sheet.columns)))
    return preview(reading, limit=limit, seconds=_COUNTING_SECONDS)
