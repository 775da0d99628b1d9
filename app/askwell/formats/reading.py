"""From a file to records. The preview, the import and the simulator all read through here."""

import re
from itertools import islice
from pathlib import Path, PurePath

from askwell.errors import Invalid
from askwell.formats.archives import read_archive
from askwell.formats.delimited import read_delimited
from askwell.formats.jsonl import read_json
from askwell.formats.pixel_tables import read_pixel_table
from askwell.formats.records import Options, Reading
from askwell.formats.sheet import Problem, Sheet, TextFile, check_size
from askwell.formats.tables import read_table
from askwell.formats.texts import read_texts
from askwell.kinds import Kind

MAX_COLUMNS = 5000
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".tar", ".tgz", ".7z", ".rar", ".pdf", ".docx"}
_IMAGE_FORMATS = {".zip", ".png", ".jpg", ".jpeg", ".webp"}


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def _open_sheet(file: TextFile, suffix: str, options: Options) -> Sheet:
    start = "".join(line.strip()[:100] for line in islice(filter(str.strip, file.lines()), 2))
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\[?\s*\{\s*"', start):
        if next(filter(str.strip, file.lines()), "").strip() == "{":
            raise Invalid(
                "unknown_format", "This JSON object spans several lines. Use one a line, or an array of them."
            )
        return read_json(file, array=start.startswith("["))
    named = [*options.text_columns, *options.leave_out, *filter(None, [options.label_column])]
    table = options.kind != Kind.TEXT
    return read_delimited(file, suffix=suffix, named_columns=named, header=options.header, table=table)


def _refuse_format(suffix: str, kind: Kind) -> None:
    sheets = "CSV, TSV, JSONL or plain lines" if kind == Kind.TEXT else "a CSV, TSV or JSONL table"
    if kind == Kind.IMAGE and suffix in _OTHER_FORMATS | _IMAGE_FORMATS:
        raise Invalid("unknown_format", f"Put the images in a zip, or use {sheets} of pixels, not a {suffix} file.")
    if suffix in _IMAGE_FORMATS:
        raise Invalid("unknown_format", f"Only image projects read images, from a .zip. Here, use {sheets}.")
    if suffix in _OTHER_FORMATS:
        raise Invalid("unknown_format", f"Askwell does not read {suffix} files. Use {sheets}.")


def read_file(path: Path, *, name: str, options: Options) -> Reading:
    suffix = suffix_of(name)
    if options.text_columns and options.kind != Kind.TEXT:
        raise Invalid(
            "wrong_kind", f"Only text projects have text columns. In {options.kind} projects, leave some out."
        )
    if options.leave_out and options.kind == Kind.TEXT:
        raise Invalid("wrong_kind", "Text projects leave no columns out. Name the text columns instead.")
    check_size(path.stat().st_size, name)
    if options.kind == Kind.IMAGE and suffix == ".zip":
        return read_archive(path, name=name, options=options)
    _refuse_format(suffix, options.kind)
    file = TextFile.open(path, name, options.encoding)
    sheet = _open_sheet(file, suffix, options)
    if len(sheet.columns) > MAX_COLUMNS:
        raise Invalid("too_many_columns", f"The file has {len(sheet.columns):,} columns. The limit is {MAX_COLUMNS:,}.")
    if not sheet.sample:
        cause = next((f" {row}" for row in sheet.rows() if isinstance(row, Problem)), "")
        raise Invalid("empty_file", f"The file has no rows that can be read.{cause}")
    if options.kind == Kind.TEXT:
        return read_texts(sheet, options)
    return read_table(sheet, options, file.digest) if options.kind == Kind.TABLE else read_pixel_table(sheet, options)
