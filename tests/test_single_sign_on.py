"""OpenID Connect, against a small provider on the loopback address."""

import hashlib
import json
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.conftest import Inline
from tests.harness import ok

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        issuer = self.server.issuer
        addresses = {name: f"{issuer}/{name}" for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")}
        self.reply({"keys": [KEY.as_dict()]} if self.path == "/jwks_uri" else {"issuer": issuer} | addresses)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, claims, key = self.server.codes.pop(form["code"])
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        sent = (challenge, form["redirect_uri"], self.headers["Authorization"])
        if sent != (asked["code_challenge"], asked["redirect_uri"], f"Basic {b64encode(b'askwell:hush').decode()}"):
            return self.reply({"error": "invalid_grant"}, 400)
        usual = {
            "iss": self.server.issuer,
            "aud": "askwell",
            "nonce": asked["nonce"],
            "iat": int(time.time()),
            "exp": int(time.time()) + 60,
        }
        token = jwt.encode({"alg": "RS256", "kid": "one"}, usual | claims, key)
        return self.reply({"access_token": "unused", "token_type": "Bearer", "id_token": token})


@pytest.fixture(scope="module")
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(databases, provider):
    client = {"oidc_issuer": provider.issuer, "oidc_client_id": "askwell", "oidc_client_secret": "hush"}
    with databases.installation(Inline, public_url="http://testserver", **client) as made:
        yield made


def sign_in(site, provider, *, link="", key=KEY, state=None, **claims):
    """Gives the name of the account that it ends in, or else the status."""
    browser = site.client()
    sent_to = browser.post("/sso/start", data={"link": link.rpartition("/")[2], "then": "/account"}).headers["location"]
    asked = dict(parse_qsl(urlsplit(sent_to).query))
    provider.codes["code"] = (asked, {"sub": "17", "preferred_username": "admin"} | claims, key)
    reply = browser.get(asked["redirect_uri"], params={"code": "code", "state": state or asked["state"]})
    if reply.status_code != 303:
        return reply.status_code
    return browser.get(reply.headers["location"]).text.partition('title="Your account">')[2].partition("<")[0]


def test_an_invitation_ties_a_subject_to_an_account(site, admin, provider):
    invited = site.person("invited")
    assert "Use single sign-on" in site.client().get("/login").text
    assert sign_in(site, provider) == 403
    assert sign_in(site, provider, link=invited.link) == "invited"
    assert sign_in(site, provider, preferred_username="renamed") == "invited"
    assert sign_in(site, provider, link=invited.link, sub="18") == 410
    assert sign_in(site, provider, link=admin.link) == 409
    ok(admin.call("PATCH", f"/users/{invited.id}", {"active": False}))
    assert sign_in(site, provider) == 409


def test_with_sign_up_a_name_that_is_taken_never_leads_to_that_account(site, admin, provider):
    site.settings.oidc_sign_up = True
    assert [sign_in(site, provider, sub=subject) for subject in ("1", "2", "1")] == ["admin-2", "admin-3", "admin-2"]
    assert [user["admin"] for user in ok(admin.call("GET", "/users"))["results"]] == [True, False, False]


def test_a_reply_that_does_not_check_out_signs_nobody_in(site, provider):
    site.settings.oidc_sign_up = True
    faults = [
        {"key": OTHER_KEY},
        {"state": "x"},
        {"nonce": "x"},
        {"aud": "x"},
        {"iss": "https://other.example"},
        {"exp": 1},
    ]
    assert [sign_in(site, provider, **fault) for fault in faults] == [403] * len(faults)
    assert site.sql("SELECT count(*) FROM users") == [(0,)]
