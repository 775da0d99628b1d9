"""Clients that stop reading a download."""

import asyncio
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest

from askwell.exports import spooling
from askwell.web import downloads
from tests.harness import wait_for
from tests.pictures import as_zip, in_folders

FORMATS = ("jsonl", "audit", "csv", "csv-raw", "xlsx", "parquet", "huggingface", "zip")


class StalledClient:
    """It takes a response's headers and then nothing, as a server's `send` does once the socket is full."""

    def __init__(self, site, person, path, **query):
        self.stalled, self.gone = asyncio.Event(), asyncio.Event()
        headers = [(b"authorization", person.http.headers["Authorization"].encode()), (b"host", b"testserver")]
        scope = {"type": "http", "method": "GET", "path": f"/api/v1{path}", "headers": headers}
        scope["query_string"] = urlencode(query).encode()
        self.served = asyncio.create_task(site.app(scope, self.receive, self.send))

    async def receive(self):
        await self.gone.wait()
        return {"type": "http.disconnect"}

    async def send(self, message):
        assert message.get("status", 200) == 200
        if message["type"] == "http.response.body":
            self.stalled.set()
            await self.gone.wait()


def nameless_files(site):
    """Only Linux lists them. An earlier test's worker may still have its artifacts or its database open."""
    links = [str(path.resolve()) for path in Path("/proc/self/fd").glob("*")]
    own = [
        link for link in links if link.startswith(str(site.data_dir)) and not re.search(r"/artifacts/|\.sqlite", link)
    ]
    return [link for link in own if link.endswith("(deleted)")]


@pytest.fixture
def project(admin, monkeypatch):
    monkeypatch.setattr(spooling, "_MEMORY_BYTES", 1)
    project = admin.create(["ring", "cross", "bar"], kind="image")
    project.load(as_zip(in_folders(range(6))), "a.zip")
    for _ in range(3):
        project.answer(project.task(), "ring")
    return project


def test_stalled_downloads_hold_no_connection_block_no_export_and_leave_no_file(site, admin, project):
    files = sorted(site.data_dir.rglob("*"))

    async def download():
        clients = [StalledClient(site, admin, f"{project.path}/export", format=format) for format in FORMATS]
        clients += [StalledClient(site, admin, f"{project.path}/ledger/export") for _ in range(5)]
        async with asyncio.timeout(30):
            for client in clients:
                await client.stalled.wait()
        await asyncio.to_thread(wait_for, lambda: site.database.engine.pool.checkedout() == 0, 30)
        assert len(await asyncio.to_thread(project.export)) == 3
        for client in clients:
            client.gone.set()
            await client.served

    asyncio.run(download())
    assert (sorted(site.data_dir.rglob("*")), nameless_files(site)) == (files, [])


def test_a_download_that_stays_stalled_is_broken_off(site, admin, project, monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.1)

    async def download():
        await asyncio.wait_for(StalledClient(site, admin, f"{project.path}/export").served, 30)

    asyncio.run(download())
    assert nameless_files(site) == []
