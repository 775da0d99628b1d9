"""Label Studio Community with its default server and SQLite, on the loopback address, to be measured beside Askwell."""

import os
import secrets
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import httpx2
import psutil

from tests.harness import wait_for

CONFIG = (
    '<View><Text name="text" value="$text"/><Choices name="label" toName="text" choice="single">'
    '<Choice value="yes"/><Choice value="no"/></Choices></View>'
)
OFFLINE = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "FEATURE_FLAGS_OFFLINE": "true"}


class LabelStudio:
    def __init__(self, url, pid):
        self.url, self.process = url, psutil.Process(pid)
        self.browser = login = httpx2.Client(base_url=url, trust_env=False, follow_redirects=False)
        login.get("/user/signup/")
        account = {"email": "benchmark@example.com", "password": secrets.token_urlsafe(), "allow_newsletters": "false"}
        login.post("/user/signup/", data=account | {"csrfmiddlewaretoken": login.cookies["csrftoken"]})
        tokens = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
        login.post("/api/jwt/settings", json=tokens, headers={"X-CSRFToken": login.cookies["csrftoken"]})
        headers = {"Authorization": f"Token {login.get('/api/current-user/token').json()['token']}"}
        self.http = httpx2.Client(base_url=url, trust_env=False, headers=headers, timeout=600)

    def project_of(self, path):
        project = self.http.post("/api/projects/", json={"title": "Benchmark", "label_config": CONFIG}).json()["id"]
        self.http.post(
            f"/api/projects/{project}/import", files={"file": ("rows.csv", path.read_bytes())}
        ).raise_for_status()
        return project

    def label(self, project):
        task = self.http.get(f"/api/projects/{project}/next/").raise_for_status().json()["id"]
        result = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["yes"]}}
        self.http.post(
            f"/api/tasks/{task}/annotations/?project={project}", json={"result": [result]}
        ).raise_for_status()


@contextmanager
def running(command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/user/login/", trust_env=False).is_success

    with tempfile.TemporaryDirectory() as folder:
        folders = dict.fromkeys(
            ["LABEL_STUDIO_BASE_DATA_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], folder
        )
        env = os.environ | OFFLINE | folders | {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "PYTHONPATH": ""}
        start = [command, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(start, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(answers, 300)
                yield LabelStudio(url, server.pid)
            finally:
                server.terminate()
