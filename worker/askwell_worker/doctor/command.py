"""`askwell doctor`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from askwell.errors import AskwellError
from askwell.settings import Settings
from askwell_worker.doctor import installation
from askwell_worker.engine.devices import choose_device, first_line
from askwell_worker.engine.pretrained import GENERATOR, TEXT_ENCODER, silence_libraries


class _Report:
    """Prints a line for each check. A check describes what it finds, or raises if that is wrong."""

    def __init__(self) -> None:
        self.problems = 0

    def check(self, title: str, describe: Callable[[], str]) -> None:
        try:
            status, finding = "ok", describe()
        except Exception as error:  # whatever it is, the other checks are still worth running
            self.problems += 1
            status = "FAILED"
            finding = error.detail if isinstance(error, AskwellError) else first_line(error)
        print(f"{status:<7} {title + ':':<27} {finding}", flush=True)


def _try_jobs(report: _Report, wanted_device: str | None) -> None:
    try:
        device = choose_device(wanted_device).name
    except AskwellError:  # which the device's own check has reported
        return
    from askwell_worker.doctor.trials import TRIALS

    silence_libraries()
    print("The jobs below run on tiny random models, so real ones are much slower.", file=sys.stderr)
    for trial in TRIALS:
        with TemporaryDirectory() as folder:
            report.check(trial.title, partial(trial.describe, device, Path(folder)))


def doctor(settings: Settings) -> None:
    report = _Report()
    report.check("Database", partial(installation.database, settings))
    report.check("Data folder", partial(installation.data_folder, settings.data_dir))
    report.check("Model cache", installation.model_cache)
    report.check("Default encoder", partial(installation.model, TEXT_ENCODER, settings.encoder))
    report.check("Default generator", partial(installation.model, GENERATOR, settings.generator))
    report.check("Endpoint", partial(installation.endpoint, settings))
    report.check("Device", partial(installation.device, settings.device))
    _try_jobs(report, settings.device)
    if report.problems:
        raise AskwellError("doctor_failed", f"The doctor found {report.problems} problem{'s' * (report.problems > 1)}.")
