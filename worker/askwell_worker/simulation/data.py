"""A labelled file, read as an import would read it."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from askwell.errors import Invalid
from askwell.formats.reading import Options, Record, read_file
from askwell.text import fold
from askwell_worker.engine.arrays import Labels
from askwell_worker.simulation.cache import digest

log = logging.getLogger(__name__)
HELD_OUT = 0.25


@dataclass(frozen=True)
class Data:
    names: list[str]  # a label is a position in these
    texts: list[str]
    labels: Labels
    rows: list[int]  # of each text, in its file
    test_texts: list[str]
    test_labels: Labels

    @cached_property
    def hash(self) -> str:
        return digest(self.names, self.texts, self.labels, self.test_texts, self.test_labels)


def _labelled_records(path: Path) -> list[Record]:
    reading = read_file(path, name=path.name, options=Options())
    reading.require_text()
    if reading.label_column is None:
        raise Invalid("no_labels", f"{path.name} has no label column. Name one `label`.")
    every = list(reading.records())
    usable = [record for record in every if isinstance(record, Record) and len(record.labels) == 1]
    if len(usable) < len(every):
        log.warning(
            "%s rows of %s lack a text or a single label, and are left out.", len(every) - len(usable), path.name
        )
    return usable


def load(path: Path, test_path: Path | None, random_seed: int) -> Data:
    """As in a project, a text is there once, and a test text is never in the pool."""
    records = sorted(
        {record.text: record for record in reversed(_labelled_records(path))}.values(), key=lambda r: r.row
    )
    if test_path:
        test = _labelled_records(test_path)
    else:
        test = [
            records[at]
            for at in np.random.default_rng(random_seed).permutation(len(records))[: int(HELD_OUT * len(records))]
        ]
    held = {record.text for record in test}
    train = [record for record in records if record.text not in held]
    spellings = {fold(record.labels[0]): record.labels[0] for record in reversed(train + test)}
    position = {folded: at for at, folded in enumerate(sorted(spellings))}

    def labels(of: list[Record]) -> Labels:
        return np.array([position[fold(record.labels[0])] for record in of], np.int64)

    if len(np.unique(labels(train))) < 2 or not test:
        raise Invalid("too_little_data", "A simulation needs test items, and other items with at least two labels.")
    names = [spellings[folded] for folded in position]
    return Data(
        names, [r.text for r in train], labels(train), [r.row for r in train], [r.text for r in test], labels(test)
    )
