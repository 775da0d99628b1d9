"""Running the server, and keeping worker processes alive beside it."""

import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from askwell import startup
from askwell.db import Database
from askwell.errors import Unavailable
from askwell.jobs.kinds import Lane
from askwell.settings import Settings

log = logging.getLogger(__name__)

# Slow work has a process of its own, because only a whole process can be given a low priority.
WORKER_LANES = ((Lane.REFILL, Lane.REQUEST), (Lane.SLOW, Lane.IMPORT))


def listen(settings: Settings, host: str, port: int) -> socket.socket:
    """Before anything else starts, so that a port in use is a plain message."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            "cannot_listen", f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets that it made
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    with suppress(OSError):  # on a full disk it should still start, and serve what it can
        settings.address_file.write_text(f"http://{name}:{listener.getsockname()[1]}")
    return listener


def apart(work: Callable[[], object]) -> None:
    """In a child process, so that what it imports does not stay in the server's memory. Before any thread starts."""
    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
    if child.exitcode:
        sys.exit(child.exitcode)


def stop_signal() -> threading.Event:
    """Set by Ctrl-C or SIGTERM. uvicorn raises the signal again once it has stopped, and this takes that too."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def serve(settings: Settings, database: Database, listener: socket.socket) -> None:
    import uvicorn  # here, so that a worker never loads the web stack

    from askwell.server import create_app

    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # pyarrow's own keeps what a Parquet file took
    # No access log: the addresses of single-use links are secrets.
    config = uvicorn.Config(
        create_app(settings, database),
        log_config=None,
        access_log=False,
        forwarded_allow_ips=settings.trusted_proxies,
        timeout_keep_alive=75,  # longer than a proxy keeps a connection, and than an annotator takes over most items
        timeout_graceful_shutdown=5,
    )
    startup.finish()
    stop_signal()
    uvicorn.Server(config).run(sockets=[listener])


def _keep_alive(lanes: tuple[Lane, ...], stop: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "askwell", "worker", f"--parent={os.getpid()}"]
    command += [f"--lane={lane}" for lane in lanes]
    while not stop.is_set():
        # In a process group of its own, so that Ctrl-C reaches only us.
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0) as worker:
            while worker.poll() is None and not stop.wait(0.2):
                pass
            worker.terminate()
            try:
                worker.wait(timeout=5)
            except subprocess.TimeoutExpired:
                worker.kill()
        if not stop.wait(1):
            log.warning(
                "The %s worker ended with status %s. Starting it again.", " and ".join(lanes), worker.returncode
            )


@contextmanager
def workers() -> Iterator[None]:
    stop = threading.Event()
    keepers = [threading.Thread(target=_keep_alive, args=(lanes, stop)) for lanes in WORKER_LANES]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stop.set()
        for keeper in keepers:
            keeper.join()
