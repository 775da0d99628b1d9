"""A throw-away PostgreSQL cluster, on a socket in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


class Cluster:
    INITDB = shutil.which("initdb") or next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)
    USER = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, folder, durable):
        self.folder = folder
        self.options = (
            f"-k {folder} -c listen_addresses= -c fsync={durable} -c max_connections=300 -c timezone=Asia/Tokyo"
        )

    def _run(self, program, *arguments):
        command = [Path(self.INITDB).resolve().with_name(program), "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "--options", self.options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def url(self, name="postgres"):
        return f"postgresql://askwell@/{name}?host={self.folder}"

    @classmethod
    @contextmanager
    def running(cls, *, durable):
        with tempfile.TemporaryDirectory(prefix="askwell-pg-") as folder:
            if cls.USER:
                shutil.chown(folder, cls.USER)
            cluster = cls(folder, durable)
            cluster._run("initdb", "--username=askwell", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
            cluster.start()
            try:
                yield cluster
            finally:
                cluster.crash()
