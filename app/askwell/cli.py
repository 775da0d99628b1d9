"""The `askwell` command. Results go to standard output, everything else to standard error."""

import io
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

import askwell.tables  # noqa: F401
from askwell import migrate as schema
from askwell import processes
from askwell.accounts import credentials
from askwell.accounts import service as accounts
from askwell.accounts.tables import Purpose
from askwell.db import Database
from askwell.demo import add_demo
from askwell.errors import AskwellError, Unavailable, invalid_fields
from askwell.exports import service as exports
from askwell.exports.choice import Choice, Format, Rows
from askwell.exports.saving import save
from askwell.formats.reading import read_file
from askwell.formats.records import Options
from askwell.formats.terminal import print_preview, print_records
from askwell.items.tables import Origin
from askwell.jobs.kinds import Lane
from askwell.jobs.service import live_workers
from askwell.kinds import Kind, default_encoder
from askwell.logs import configure_logs
from askwell.projects.service import find_project
from askwell.settings import Settings
from askwell.text import validated
from askwell.upkeep import backups
from askwell.upkeep.checks import problems, repair_resolutions

app = typer.Typer(
    help="A labelled dataset and a classifier for the fewest human answers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
user_app = typer.Typer(help="Accounts and their tokens.", no_args_is_help=True)
app.add_typer(user_app, name="user")

Host = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")]
LabelColumn = Annotated[str | None, typer.Option(help="A name, or a position from 1.")]
SuggestionColumn = Annotated[str | None, typer.Option(help="The column with a machine's label for each row.")]
ConfidenceColumn = Annotated[str | None, typer.Option(help="The column that says how sure that machine was.")]
Multiple = Annotated[bool, typer.Option("--multiple", help="A row can have several labels, or none.")]
LeaveOut = Annotated[list[str] | None, typer.Option(help="A column of a table that is not a feature.")]
TextColumns = Annotated[list[str] | None, typer.Option(help="A name, or a position from 1. Several are joined.")]
Header = Annotated[bool | None, typer.Option(help="Whether a row names the columns.")]
HeaderRow = Annotated[int | None, typer.Option(min=1, help="The row that names the columns, from 1.")]
Sheet = Annotated[str | None, typer.Option(help="Of a spreadsheet, a file in a zip, or a list in a JSON file.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        named = [{"loc": [f"ASKWELL_{problem['loc'][0]}".upper()], "msg": problem["msg"]} for problem in error.errors()]
        raise invalid_fields(named) from None


@contextmanager
def _session() -> Iterator[Session]:
    with schema.open_database(_settings()).session() as db:
        yield db


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except AskwellError as error:
        sys.exit(f"Error: {error.detail}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
    except DBAPIError as error:
        sys.exit(f"Error: the database says: {error.orig}")


def _announce(settings: Settings, database: Database) -> None:
    print(f"Askwell keeps its data in {settings.data_dir}")
    print(f"Askwell is at {settings.link_base}")
    with database.session() as db:
        if link := accounts.first_admin_link(db, base=settings.link_base):
            print(f"\nOpen this link to create the first admin. It works once:\n\n    {link}\n")
    sys.stdout.flush()


@app.command()
def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Add projects that are ready to label.")] = False,
) -> None:
    """Migrate, then run the server and the workers until Ctrl-C."""
    settings = _settings()

    def set_up() -> None:
        with _reported(), schema.migrate(settings).session() as db:
            if demo:
                from askwell_worker.bundled import bundled

                add_demo(db, settings, bundled)

    processes.apart(set_up)
    database, listener = schema.open_database(settings), processes.listen(settings, host, port)
    with processes.workers():
        _announce(settings, database)
        processes.serve(settings, database, listener)


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the server alone."""
    settings = _settings()
    processes.apart(_reported()(lambda: schema.open_database(settings)))
    database, listener = schema.open_database(settings), processes.listen(settings, host, port)
    _announce(settings, database)
    processes.serve(settings, database, listener)


@app.command()
def worker(
    lane: Annotated[list[Lane] | None, typer.Option(help="Serve only these lanes, in this one process.")] = None,
    alive: Annotated[
        bool, typer.Option("--alive", help="Start nothing, and fail unless this host has a worker.")
    ] = False,
    parent: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the workers alone."""
    settings = _settings()
    database = schema.open_database(settings)
    if alive:
        with database.session() as db:
            if not any(worker.id.startswith(f"{socket.gethostname()}-") for worker in live_workers(db)):
                raise Unavailable("no_worker", "No worker is running on this host.")
        return
    stop = processes.stop_signal()
    if not lane:
        with processes.workers():
            stop.wait()
        return
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(settings.threads)  # read when NumPy, torch and tokenizers load
    from askwell_worker.main import run_worker

    run_worker(settings, database, lanes=sorted(set(lane)), stop=stop, parent=parent)


@app.command()
def migrate() -> None:
    """Create the database, or bring it up to this release."""
    schema.migrate(_settings())
    print("The database is up to date.", file=sys.stderr)


@app.command()
def backup(path: Annotated[Path, typer.Argument(help="A file, or a folder to put one in.")]) -> None:
    """Write the database, the uploads and the pinned models to one zip, also while Askwell runs."""
    settings = _settings()
    print(backups.back_up(settings, schema.open_database(settings, create=False), path))


@app.command()
def restore(path: Annotated[Path, typer.Argument(help="A backup, or a folder to take the newest from.")]) -> None:
    """Put a backup into an installation that is empty, on either kind of database."""
    backups.restore(_settings(), path)
    print("The backup is restored. The workers will make vectors and models again.", file=sys.stderr)


@app.command()
def check(repair: Annotated[bool, typer.Option("--repair", help="Mend labels and artifacts.")] = False) -> None:
    """Verify the ledger, every item's status and labels, the uploads, and the artifacts."""
    from askwell_worker.checking import artifact_problems

    settings = _settings()
    database = schema.open_database(settings, create=False)
    if repair:
        repair_resolutions(database)
    found = [*problems(settings, database), *artifact_problems(settings, database, repair=repair)]
    print("\n".join(found) or "The ledger agrees with the answers, and all files are whole.")
    if found:
        raise AskwellError("check_failed", f"The check found {len(found)} problem{'s' * (len(found) > 1)}.")


@app.command()
def doctor() -> None:
    """Report on the database, the data folder, the models and the device, and try each job that uses a GPU."""
    from askwell_worker.doctor.command import doctor

    doctor(_settings())


@user_app.command("add")
def add_user(name: str, admin: Annotated[bool, typer.Option("--admin")] = False) -> None:
    """Create an account, and print a single-use link to set its password."""
    with _session() as db:
        user = accounts.add_user(db, username=name, admin=admin)
        print(accounts.password_link(db, user=user, base=_settings().link_base))


@user_app.command("reset")
def reset_user(name: str) -> None:
    """Print a single-use link to set a new password."""
    with _session() as db:
        print(accounts.password_link(db, user=accounts.user_named(db, name), base=_settings().link_base))


@user_app.command("token")
def user_token(name: str) -> None:
    """Print a new API token."""
    with _session() as db:
        user = accounts.user_named(db, name)
        accounts.require_active(user)
        print(credentials.issue(db, Purpose.API, user_id=user.id, name="From the command line")[1])


@app.command()
def preview(
    file: Path,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    kind: Kind = Kind.TEXT,
    leave_out: LeaveOut = None,
    encoding: str | None = None,
    header: Header = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
    multiple: Multiple = False,
    suggestion_column: SuggestionColumn = None,
    confidence_column: ConfidenceColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every record, one a line.")] = False,
) -> None:
    """Show how a file will be read."""
    options = Options(tuple(text_column or ()), label_column, encoding, header, kind, tuple(leave_out or ()), sheet)
    options = replace(options, suggestion_column=suggestion_column, confidence_column=confidence_column)
    reading = read_file(file, name=file.name, options=replace(options, header_row=header_row, multiple=multiple))
    (print_records if as_json else print_preview)(reading)


@app.command()
def export(
    project: Annotated[str, typer.Argument(help="Its id or its name.")],
    output: Annotated[Path, typer.Option(help="A file, a folder for huggingface, or - for standard output.")],
    format: Format = Format.JSONL,
    rows: Annotated[Rows, typer.Option(help="`all` has the model label the rest.")] = Rows.LABELLED,
    origin: Origin | None = None,
    label: Annotated[list[str] | None, typer.Option(help="Only these labels.")] = None,
    annotator: Annotated[str | None, typer.Option(help="Only what this person answered.")] = None,
    import_id: Annotated[int | None, typer.Option(help="Only this file's rows.")] = None,
    min_confidence: Annotated[float, typer.Option(help="With --rows all, the model leaves out less sure rows.")] = 0,
    suggestions: Annotated[bool, typer.Option("--suggestions", help="Add each source's suggestion.")] = False,
    fill_from: Annotated[str | None, typer.Option(help="With --rows all, this source labels the rest.")] = None,
) -> None:
    """Write a project's labelled items, all of its rows, or its audit log."""
    settings = _settings()
    database = schema.open_database(settings)
    filters = {"origin": origin, "label": label or [], "annotator": annotator, "import_id": import_id}
    machines = {"min_confidence": min_confidence, "suggestions": suggestions, "fill_from": fill_from}
    choice = validated(Choice, {"format": format, "rows": rows} | machines | filters)
    with database.session() as db:
        save(exports.export(db, database, settings, project=find_project(db, project), choice=choice), output, format)


@app.command()
def simulate(
    file: Annotated[Path, typer.Argument(help="Items with their true labels.")],
    budget: Annotated[int, typer.Option(min=1, help="Answers, the seed included.")],
    seed_size: Annotated[int, typer.Option(min=0)],
    runs: Annotated[int, typer.Option(min=1)],
    strategy: Annotated[
        list[str] | None, typer.Option(help="Repeat it to compare several. By default auto. seed-only is the baseline.")
    ] = None,
    goal: Annotated[str, typer.Option(help="label_all, find_all or shares: stop when it is reached.")] = "classifier",
    test: Annotated[Path | None, typer.Option(help="By default, a quarter of FILE is held out.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A file with each label's name and description.")] = None,
    kind: Kind = Kind.TEXT,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    suggestion_column: SuggestionColumn = None,
    confidence_column: ConfidenceColumn = None,
    leave_out: LeaveOut = None,
    multiple: Multiple = False,
    classifier: Literal["linear", "nearest", "finetuned"] = "linear",
    encoder: str | None = None,
    labeller: Annotated[str | None, typer.Option(help="A text classifier to answer for generated sentences.")] = None,
    random_seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    batch_size: Annotated[int, typer.Option(min=1, help="Answers between refits.")] = 10,
    assignments: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
    plot: Annotated[Path | None, typer.Option(help="Where to draw the curves.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Compare strategies on a labelled file, with the live engine and a simulated labeller."""
    from askwell_worker.simulation.command import simulate
    from askwell_worker.simulation.protocol import Protocol

    settings = _settings()
    protocol = Protocol.of(
        assignments or [],
        encoder=encoder or default_encoder(kind, settings.encoder),
        generator=settings.generator,
        goal=goal,
        labeller=labeller,
        budget=budget,
        seed_size=seed_size,
        batch_size=batch_size,
        random_seed=random_seed,
    )
    simulate(
        settings,
        protocol,
        file=file,
        test=test,
        labels=labels,
        options=Options(
            tuple(text_column or ()),
            label_column=label_column,
            suggestion_column=suggestion_column,
            confidence_column=confidence_column,
            kind=kind,
            leave_out=tuple(leave_out or ()),
            multiple=multiple,
        ),
        strategies=strategy or ["auto"],
        runs=runs,
        classifier=classifier,
        plot=plot,
        as_json=as_json,
    )


@app.command()
def predict(
    model_dir: Annotated[Path, typer.Argument(help="A downloaded model: its folder, or its zip.")],
    file: Path,
    text_column: TextColumns = None,
    encoding: str | None = None,
    header: Header = None,
    header_row: HeaderRow = None,
    sheet: Sheet = None,
) -> None:
    """Label a file with a downloaded model, and print a JSON object for each row."""
    from askwell_worker.portable.command import predict

    options = Options(tuple(text_column or ()), encoding=encoding, header=header, header_row=header_row, sheet=sheet)
    predict(model_dir, file, options, device=_settings().device)


def main() -> None:
    configure_logs()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    with _reported():
        app(prog_name="askwell")
