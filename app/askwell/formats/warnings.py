"""What a user should know of a file that can be read. The command, the form and the import all say the same."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from askwell.formats.columns import listed
from askwell.formats.doccano import is_doccano
from askwell.formats.label_cells import doubtful_labels
from askwell.formats.label_choice import twins_of
from askwell.formats.records import Reading, Record
from askwell.formats.sheet import Lack, Problem
from askwell.formats.source import is_unicode
from askwell.text import fold

_SPELLINGS = 1000  # a column of ids is not kept in memory
_SPELLING_LENGTH = 300
_UNKNOWN_NAMED = 5


@dataclass
class Tally:
    """What the warnings need to know of the rows."""

    rows: int = 0  # that can be imported
    labelled: int = 0  # rows that gave a label, or said that none applies
    empty: int = 0  # rows whose empty cell can mean that no label applies
    disputed: int = 0  # rows that gave none because their annotators disagree
    spellings: set[str] = field(default_factory=set)  # of the first labels
    notes: Counter[str] = field(default_factory=Counter)
    whole: bool = True  # false if only the start of the file was added
    project_labels: frozenset[str] = frozenset()  # folded. With none, any suggestion is taken
    suggested: int = 0  # rows that gave a suggestion
    unknown_suggested: int = 0  # rows that gave none because the project lacks a label of it
    unknown_names: dict[str, str] = field(default_factory=dict)  # the first of those labels, by their folded form

    @classmethod
    def for_labels(cls, project_labels: Iterable[str]) -> "Tally":
        return cls(project_labels=frozenset(map(fold, project_labels)))

    def _add_suggestion(self, names: tuple[str, ...]) -> None:
        unknown = [name for name in names if self.project_labels and fold(name) not in self.project_labels]
        if not unknown:
            self.suggested += 1
            return
        self.unknown_suggested += 1
        if len(self.unknown_names) < _UNKNOWN_NAMED:
            self.unknown_names.setdefault(fold(name := unknown[0][:_SPELLING_LENGTH]), name)

    def add(self, record: Record | Problem) -> None:
        if isinstance(record, Problem):
            return
        self.rows += 1
        if record.row.note:
            self.notes[record.row.note] += 1
        if record.suggestion_note:
            self.notes[record.suggestion_note] += 1
        if record.suggestion is not None:
            self._add_suggestion(record.suggestion)
        if record.labels:
            self.labelled += 1
            for label in record.labels:
                if label not in self.spellings and len(self.spellings) < _SPELLINGS:
                    self.spellings.add(label[:_SPELLING_LENGTH])
        elif record.row.doubt:
            self.disputed += 1
        else:
            self.labelled += record.row.lack is Lack.NONE_APPLIES
            self.empty += record.row.lack is Lack.EMPTY_CELL


def _in_rows(count: int, tally: Tally) -> str:
    if not tally.whole:
        return f"In {count:,} of the first {tally.rows:,} rows"
    return "In 1 row" if count == 1 else f"In {count:,} rows"


def _of_encoding(reading: Reading) -> Iterator[str]:
    encoding = reading.sheet.encoding
    if encoding and not is_unicode(encoding) and not reading.options.says("encoding"):
        yield (
            f"The file is not in Unicode, so its encoding, {encoding}, is a guess. If some letters look wrong, name the"
            " encoding, or save the file as UTF-8."
        )


def _of_labels(reading: Reading, column: str, tally: Tally) -> Iterator[str]:
    name = listed([column])
    among = "" if tally.whole else f" among the first {tally.rows:,}"
    if tally.rows and not tally.labelled:
        yield f"No row{among} gave a label in {name}. If the file has labels, name their column."
    if len(set(map(fold, tally.spellings))) == 1:
        yield (
            f"The labelled rows{among} are all of one class, {listed([min(tally.spellings)])}. A model needs at least"
            f" two, so check that {name} is the label column."
        )
    if tally.disputed:
        yield f"{_in_rows(tally.disputed, tally)}, the annotators disagree, so there is no label. Label those again."
    if tally.empty and tally.labelled:
        yield (
            f"{_in_rows(tally.empty, tally)}, the label cell is empty. In a test file, that means that no label"
            " applies. In a seed, it means that the row is still to be labelled"
            + ("." if is_doccano(reading.sheet) else ", so write [] where no label applies.")
        )
    if twins := twins_of(column, reading.sheet.columns):
        yield f"Only {name} gives labels, and not {listed(twins)}. If they are in another, name that column."
    if column in reading.sheet.label_warnings:
        yield reading.sheet.label_warnings[column]
    yield from doubtful_labels(tally.spellings, reading.options.labels)


def suggestion_warnings(column: str | None, tally: Tally) -> Iterator[str]:
    name = listed([column or ""])
    if tally.unknown_suggested:
        yield (
            f"{_in_rows(tally.unknown_suggested, tally)}, {name} has a label that the project lacks, such as"
            f" {listed([*tally.unknown_names.values()])}. The items are imported, but with no suggestion. To have those"
            " too, add the labels or correct the cells, and import the file again."
        )
    elif column and tally.rows and not tally.suggested:
        among = "" if tally.whole else f" among the first {tally.rows:,}"
        yield f"No row{among} gave a suggestion in {name}. If the file has suggestions, name their column."


def counted_notes(tally: Tally) -> list[str]:
    return [f"{_in_rows(count, tally)}, {note}" for note, count in tally.notes.items()]


def warnings_of(reading: Reading, tally: Tally) -> list[str]:
    """Whole sentences, which name a cause and the way out."""
    of_labels = () if reading.label_column is None else _of_labels(reading, reading.label_column, tally)
    of_suggestions = suggestion_warnings(reading.machine.suggestion, tally)
    return [*_of_encoding(reading), *reading.warnings(), *counted_notes(tally), *of_labels, *of_suggestions]
