"""An OpenAI-compatible server on the loopback address, whose replies a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from unittest.mock import patch

from tests.harness import ok


class Reply(NamedTuple):
    body: dict | str | None  # None closes the connection
    status: int = 200
    headers: tuple = ()


def completion(content, *, prompt_tokens=100, finish_reason="stop", tokens=None):
    logprobs = tokens and {"content": [{"token": token, "logprob": logprob} for token, logprob in tokens]}
    choice = {"message": {"content": content}, "finish_reason": finish_reason, "logprobs": logprobs}
    return Reply({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 5}})


def refusal(status, message="No", **headers):
    return Reply({"error": {"message": message}}, status, tuple(headers.items()))


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def texts(self):
        asked = [message["content"] for message in self.body["messages"] if message["role"] == "user"]
        return [text.removeprefix("<item>\n").removesuffix("\n</item>") for text in asked]

    @property
    def text(self):
        return self.texts[-1]

    @property
    def examples(self):
        return self.texts[:-1]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request := Request(self.path, dict(self.headers), body))
        reply = self.server.answer(request)
        if reply.body is None:
            return
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(reply.status)
            for name, value in reply.headers:
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())


class LanguageModel(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.answer = lambda request: completion('{"label": "yes"}')
        self.released = threading.Event()  # for an answer to wait on
        self.host = f"127.0.0.1:{self.server_port}"
        self.settings = {"llm_url": f"http://{self.host}/v1", "llm_model": "tiny"}

    @property
    def texts(self):
        return [request.text for request in self.requests]


@contextmanager
def serving():
    with LanguageModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()


def cancelled_trial(project):
    """For tests that only need one to exist. The installation has an endpoint for just so long."""
    with serving() as server, patch.multiple(project.person.installation.settings, **server.settings):
        project.change(use_endpoint=True)
        trial = ok(project.call("POST", "/suggestions/trial"))
        return ok(project.call("POST", f"/suggestions/runs/{trial['id']}/cancel"))
