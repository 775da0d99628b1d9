"""A sheet's rows as square grey images, a pixel a column, as MNIST is often kept."""

import math
import re
from dataclasses import dataclass, replace

from PIL import Image

from askwell.errors import Invalid
from askwell.formats.cells import number_in
from askwell.formats.columns import as_text, cell_of, filled, find_column
from askwell.formats.pictures import picture_of
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.formats.tables import find_label_column

_PIXEL_NAME = re.compile(r"(pixel|pix|px|p)[\W_]?\d+([\W_]\d+)?|\d+x\d+", re.IGNORECASE)
_SCALES = ((0, 1), (-1, 1), (0, 16), (0, 255))  # black and white
_MIN_SIDE = 4


@dataclass(frozen=True)
class PixelReading(Reading):
    pixels: list[str]
    scale: tuple[int, int]

    @property
    def side(self) -> int:
        return math.isqrt(len(self.pixels))

    def glance(self, row: Row) -> Record:
        return Record(row, self.labels_of(row))

    def record(self, row: Row) -> Record | Problem:
        (black, white) = self.scale
        greys = bytearray()
        for column in self.pixels:
            cell = as_text(cell_of(row.cells, column))
            value = number_in(cell)
            if value is None or not black <= value <= white:
                return row.problem(f"Its {column!r} is {cell[:40]!r}, not a number from {black} to {white}.")
            greys.append(round(255 * (value - black) / (white - black)))
        picture = picture_of(Image.frombytes("L", (self.side, self.side), bytes(greys)), ".png")
        return Record(row, self.labels_of(row), bytes(greys), picture=picture)


def _is_square(columns: list[str]) -> bool:
    return math.isqrt(len(columns)) ** 2 == len(columns) >= _MIN_SIDE**2


def _scale(sheet: Sheet, pixels: list[str]) -> tuple[int, int]:
    """The narrowest range of pixel values that holds nearly all rows, so that one slip does not darken the rest."""
    rows = [{as_text(cells.get(column)) for column in pixels} for cells in sheet.sample[:500]]
    values = [[value for cell in row if (value := number_in(cell)) is not None] for row in rows]
    for black, white in _SCALES:
        if sum(bool(row) and black <= min(row) and max(row) <= white for row in values) >= 0.9 * len(rows):
            return black, white
    return _SCALES[-1]


def _label_at_an_end(sheet: Sheet, columns: list[str], named: list[str]) -> str | None:
    """With one column too many, the label is the first or the last. A corner's pixel is mostly the background."""
    ends = {column: filled(sheet.sample, column) for column in (columns[0], columns[-1]) if column not in named}
    varied = [column for column, values in ends.items() if 1 < len(set(values)) < len(values)]
    return varied[0] if len(varied) == 1 and _is_square(columns[1:]) else None


def read_pixel_table(sheet: Sheet, options: Options) -> PixelReading:
    left_out = [find_column(sheet.columns, column) for column in options.leave_out]
    columns = [column for column in options.guessable(sheet, sheet.columns) if column not in left_out]
    named = [column for column in columns if len(column) < 40 and _PIXEL_NAME.fullmatch(column)]
    named.sort(key=lambda column: [*map(int, re.findall(r"\d+", column))])  # a tool may have put pixel10 before pixel2
    # A blank corner holds only "0", which may well be a label's name, so the project's labels are no guide here.
    label_column, _ = find_label_column(sheet, replace(options, labels=(), label_columns=()), left_out)
    machine = options.machine_columns(sheet, sheet.columns, beside=[label_column])
    if label_column is None and options.label_column is None and columns:
        label_column = _label_at_an_end(sheet, columns, named)
    pixels = [column for column in (named if _is_square(named) else columns) if column != label_column]
    if not _is_square(pixels):
        raise Invalid(
            "not_pixels",
            "Images come as a zip of PNG, JPEG or WebP files, or as a table with a column for each pixel of a square"
            f" grey image. This table has {len(pixels):,} such columns, which is not a square of {_MIN_SIDE} or more."
            " Name its label column, and leave out any others that are not pixels.",
        )
    others = sorted(set(sheet.columns) - set(pixels) - set(machine))
    return PixelReading(sheet, label_column, others, pixels, _scale(sheet, pixels), options=options, machine=machine)
