"""What an import of a file would find, for the form and for `askwell preview`."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from askwell.formats.records import Reading, Record
from askwell.formats.sheet import Problem
from askwell.text import fold

SHOWN = 5


@dataclass
class Preview:
    record_count: int = 0
    problem_count: int = 0
    records: list[Record] = field(default_factory=list)  # the first few
    problems: list[Problem] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)  # under their first spelling


def preview(reading: Reading) -> Preview:
    whole = (record for record in reading.records() if isinstance(record, Record))
    found = Preview(records=list(islice(whole, SHOWN)))
    spelling: dict[str, str] = {}
    for record in reading.records(glancing=True):
        if isinstance(record, Problem):
            found.problem_count += 1
            found.problems += [record][: SHOWN - len(found.problems)]
        else:
            found.record_count += 1
            found.labels.update(spelling.setdefault(fold(label), label) for label in record.labels)
    return found
