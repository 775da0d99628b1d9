"""A Hugging Face dataset folder: one Parquet file, and a card that says how it was made."""

from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import yaml
from sqlalchemy.orm import Session

from askwell.db import now
from askwell.exports.choice import Choice, Selection
from askwell.exports.flat import Table
from askwell.exports.images import originals
from askwell.formats.writers.text import as_markdown
from askwell.formats.writers.zips import File
from askwell.items.tables import Decider, Origin
from askwell.kinds import Kind
from askwell.quality.agreement import agreement
from askwell.settings import Settings

DATA_FILE = "data/train.parquet"
_TASKS = {Kind.TEXT: "text-classification", Kind.TABLE: "tabular-classification", Kind.IMAGE: "image-classification"}
_MULTI_LABEL_TASKS = {
    Kind.TEXT: "multi-label-classification",
    Kind.TABLE: "tabular-multi-label-classification",
    Kind.IMAGE: "multi-label-image-classification",
}
_DECIDERS = {
    Decider.ANNOTATORS: "Annotators",
    Decider.REVIEWER: "A reviewer",
    Decider.FILE: "An imported file",
    Decider.MODEL: "The project's model, unchecked",
    Decider.SUGGESTION: "A machine's suggestion, unchecked",
    None: "Nobody: the row has no label",
}


def _counted(rows: Iterable[dict[str, Any]], counts: Counter[tuple[str, Any]]) -> Iterator[dict[str, Any]]:
    for row in rows:
        counts.update((key, row.get(key)) for key in ("origin", "strategy"))
        counts.update(("label", name) for name in row["labels"] or ())
        counts["decided_by", row["decided_by"] if row["labels"] is not None else None] += 1
        counts["none applies", None] += row["labels"] == []
        counts["unknown", None] += bool(row.get("unknown_labels"))
        counts["rows", None] += 1
        yield row


def _card(db: Session, selection: Selection, choice: Choice, counts: Counter[tuple[str, Any]]) -> str:
    project = selection.project
    rows = counts["rows", None]
    agreed = agreement(db, selection.project)
    header = {
        "pretty_name": project.name,
        "task_categories": [_TASKS[project.kind]],
        **({"task_ids": [_MULTI_LABEL_TASKS[project.kind]]} if project.multiple else {}),
        "configs": [{"config_name": "default", "data_files": [{"split": "train", "path": DATA_FILE}]}],
    }
    generated = counts["origin", Origin.GENERATED]
    guessed = counts["decided_by", Decider.MODEL]
    suggested = counts["decided_by", Decider.SUGGESTION]
    deciders = [
        f"| {words} | {f'`{decider}`' if decider else ''} | {number:,} |"
        for decider, words in _DECIDERS.items()
        if (number := counts["decided_by", decider])
    ]
    chosen = [
        f"`{name}` chose {number:,}" for (key, name), number in counts.most_common() if key == "strategy" and name
    ]
    filters = choice.model_dump(
        mode="json", exclude_defaults=True, exclude={"format", "rows", "suggestions", "fill_from"}
    )
    if agreed.alpha is None:
        agreeing = "not measured, as too few items have several answers"
    else:
        agreeing = f"Krippendorff's alpha is {agreed.alpha:.3f}, on {agreed.items:,} items that have several answers"
    unknown = counts["unknown", None]
    facts = {
        "Several labels a row": project.multiple
        and f"`labels` lists them, and is empty where none applies: in {counts['none applies', None]:,} of {rows:,}",
        "Labels added late": unknown and f"{unknown:,} rows were labelled before some, whose columns are null there",
        "Strategy": f"`{project.strategy}`, with the encoder {as_markdown(project.encoder)}. " + ", ".join(chosen),
        "Budget": f"{project.spent:,} of {project.total:,} answers spent",
        "Agreement": agreeing,
        "Generated text": f"{generated:,} of {rows:,} rows ({generated / max(1, rows):.1%}), marked under `origin`",
        "Labelled by a model": guessed and f"{guessed:,} rows, marked under `label_source`",
        "Unchecked suggestions": suggested
        and f"{suggested:,} rows have the label that {as_markdown(choice.fill_from or '')} suggested",
        "Filtered by": as_markdown("; ".join(f"{name}: {value}" for name, value in filters.items() if value)),
    }
    labels = [(label.name, counts["label", label.name], label.description) for label in project.labels]
    return "\n".join(
        [
            f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
            f"# {as_markdown(project.name)}\n",
            f"{rows:,} rows, exported from Askwell {version('askwell')} on {now():%Y-%m-%d}.\n",
            "| label | rows | meaning |\n|---|---:|---|",
            *(f"| {as_markdown(name)} | {number:,} | {as_markdown(meaning)} |" for name, number, meaning in labels),
            "\n## How it was labelled\n",
            "| who decided | `decided_by` | rows |\n|---|---|---:|",
            *deciders,
            "",
            *(f"- **{name}:** {fact.strip('. ')}." for name, fact in facts.items() if fact),
            "\nItems that a strategy chose are not a random sample, so a score on them says little about new data.\n",
        ]
    )


def dataset_files(
    db: Session, settings: Settings, selection: Selection, choice: Choice, rows: Iterable[dict[str, Any]]
) -> Iterator[File]:
    from askwell.formats.writers.parquet import ColumnKind, ListOf, write_parquet

    table = Table.of(db, selection)
    counts = Counter[tuple[str, Any]]()
    names = [label.name for label in selection.project.labels]
    columns: dict[str, ColumnKind] = {**table.columns, "label": names, "labels": ListOf(names)}
    flat = table.flattened(_counted(rows, counts))
    with originals(db, settings) as original:
        if selection.project.kind == Kind.IMAGE:
            columns["image"] = "image"
            flat = ([*row, row[0] and {"bytes": original(row[0]), "path": None}] for row in flat)
        yield DATA_FILE, write_parquet(columns, flat)
    yield "README.md", [_card(db, selection, choice, counts).encode()]
