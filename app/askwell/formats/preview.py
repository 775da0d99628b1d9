"""What an import of a file would find, for the form and for `askwell preview`."""

from collections import Counter
from dataclasses import dataclass, field

from askwell.formats.reading import Reading, Record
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
    found = Preview()
    spelling: dict[str, str] = {}
    for record in reading.records():
        if isinstance(record, Problem):
            found.problem_count += 1
            found.problems += [record][: SHOWN - len(found.problems)]
        else:
            found.record_count += 1
            found.records += [record][: SHOWN - len(found.records)]
            found.labels.update(spelling.setdefault(fold(label), label) for label in record.labels)
    return found
