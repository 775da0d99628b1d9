"""Starting a command as a copy of the tests' own process, which has imported every library already.

A new interpreter takes 3 s to become a server, and 20 s to become a worker that has torch. The copies are made by a
child that is forked before the first test, so they hold nothing that a test has changed.
"""

import logging
import os
import signal
import sys
import threading
import time
import traceback
from functools import partial
from multiprocessing import Pipe

from askwell.__main__ import main


def _leave_pytest(keep):
    """Gives up pytest's files, and takes back what it catches: a test reads the tracebacks in a command's log."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {keep, nothing}:  # noqa: PTH208
        os.dup2(nothing, descriptor)
    logging.root.handlers.clear()
    threading.excepthook, sys.unraisablehook = threading.__excepthook__, sys.__unraisablehook__


def _start(arguments, env, folder, log):
    if pid := os.fork():
        return pid
    status = 1
    try:
        sys.stdout = sys.stderr = log.open("a", buffering=1)
        for descriptor in (1, 2):
            os.dup2(sys.stdout.fileno(), descriptor)
        os.environ.clear()
        os.environ.update(env)
        os.chdir(folder)
        sys.argv = ["askwell", *arguments]
        main()
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code)
        else:
            status = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


class ForkServer:
    """Linux only, as macOS's libraries do not survive a fork."""

    def __init__(self):
        self._pipe, its_end = Pipe()
        self._lock = threading.Lock()
        if os.fork() == 0:
            try:
                _leave_pytest(keep=its_end.fileno())
                while True:  # until pytest ends, which closes the pipe
                    its_end.send(its_end.recv()())
            finally:
                os._exit(0)
        its_end.close()

    def call(self, function, *arguments):
        with self._lock:
            self._pipe.send(partial(function, *arguments))
            return self._pipe.recv()

    def start(self, arguments, *, env, folder, log):
        return Forked(self, self.call(_start, arguments, env, folder, log))


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, server, pid):
        self._server, self.pid, self.returncode = server, pid, None

    def poll(self):
        if self.returncode is None:
            ended, status = self._server.call(os.waitpid, self.pid, os.WNOHANG)
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def wait(self, timeout=30):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            assert time.monotonic() < deadline, f"still running after {timeout} s"
            time.sleep(0.02)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
