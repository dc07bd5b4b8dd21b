"""The server is closed: to strangers, to other sites, and to requests that are too large, too slow or too many."""

import asyncio
import os
import pty
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import psutil
import pytest
import uvicorn
from starlette.exceptions import HTTPException

from screening.cases.database import move
from screening.cases.logins import Logins, User
from screening.errors import UsageError
from screening.server import workers
from screening.server.app import make_app
from screening.server.guard import PUBLIC
from screening.server.options import Options
from screening.server.routes import cases, entrance, hits, intake, research, screenings
from screening.server.service import Service
from tests.catalogs import add, songs
from tests.server import slow_jobs
from tests.serving import TOKEN

MULTIPART = {"Content-Type": "multipart/form-data; boundary=x"}
OPENING = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.mid"\r\n\r\n'


@pytest.fixture
def catalog(tmp_path):
    add(tmp_path / "catalog", songs([1]))
    return tmp_path / "catalog"


@contextmanager
def in_thread(catalog, **options):
    """A client of a server with other limits, and without workers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        app = make_app(Service(catalog, Options(port=port, token=TOKEN, **options)))
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=60) as one:
                yield one
        finally:
            server.should_exit = True
            thread.join()


def test_every_route_needs_a_token_but_the_public_ones(server):
    routers = [("/api", topic.api) for topic in (cases, intake, research, screenings)]
    routers += [("", topic.desk) for topic in (cases, entrance, hits, intake, research, screenings)]
    calls = [(method, start + route.path) for start, one in routers for route in one.routes for method in route.methods]
    assert len(calls) > 30
    for token in ("", "wrong", TOKEN[:-1]):
        with server.client(token) as stranger:
            for method, path in calls if not token else calls[:3]:
                status = stranger.request(method, re.sub(r"{\w+}", "1", path), params={"token": TOKEN}).status_code
                assert status == 401 or path in PUBLIC
            assert stranger.get("/api/health").json() == {"status": "ok"}


def test_it_listens_on_loopback_alone(server):
    processes = [server.process, *server.process.children(recursive=True)]
    listening = [c.laddr for one in processes for c in one.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", server.port)]


@pytest.mark.parametrize(
    "options",
    [
        {"host": "0.0.0.0"},
        {"host": "0.0.0.0", "url": "http://desk.example.org"},
        {"url": "https://desk.example.org/desk"},
        {"url": "https://desk.example.org", "token": "short"},
        {"tls_cert": "desk.pem"},
    ],
)
def test_unsafe_options_are_refused(options):
    with pytest.raises(UsageError):
        Options(**options)


def test_other_sites_cannot_use_a_browsers_login(server, new_case):
    path, own = f"/api/cases/{new_case().number}/claim", {"Origin": server.address}
    with server.client("") as browser:
        cookie = browser.post("/login", json={"token": TOKEN}, headers=own).headers["set-cookie"]
        assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, TOKEN in cookie) == (True, True, False)
        for origin in ("https://other.example.org", "http://127.0.0.1:1", "null", None):
            assert browser.post(path, headers={"Origin": origin} if origin else {}).status_code == 403
        assert browser.post("/login", json={"token": TOKEN}, headers={"Origin": "null"}).status_code == 403
        assert browser.get("/", headers={"Host": f"other.example.org:{server.port}"}).status_code == 400
        for use, status in (("script", 403), ("iframe", 403), ("document", 200)):
            page = browser.get("/", headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": use})
            assert page.status_code == status
            assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert browser.post(path, headers=own).status_code == 200
        kept = dict(browser.cookies)
        browser.post("/logout", headers=own)
    with server.client("", cookies=kept) as browser:
        assert browser.get("/api/cases").status_code == 401


def test_behind_a_proxy_the_public_name_is_accepted_and_the_cookie_is_secure(catalog):
    with in_thread(catalog, url="https://desk.example.org") as client:
        public = {"Host": "desk.example.org", "Origin": "https://desk.example.org"}
        assert "Secure" in client.post("/login", json={"token": TOKEN}, headers=public).headers["set-cookie"]


def test_a_revoked_login_ends_at_once_and_no_token_is_stored(server, office, melscreen):
    token = melscreen("login", office.catalog, "Reviewer Ä").stdout.strip()
    assert "Reviewer Ä: reviewer" in melscreen("logins", office.catalog).stdout
    with server.client(token) as program, server.client("") as browser:
        browser.post("/login", json={"token": token})
        assert [one.get("/api/cases").status_code for one in (program, browser)] == [200, 200]
        stored = (office.catalog / "cases.sqlite").read_bytes()
        assert not [secret for secret in (token, TOKEN, *browser.cookies.values()) if secret.encode() in stored]
        melscreen("revoke", office.catalog, "Reviewer Ä")
        assert [one.get("/api/cases").status_code for one in (program, browser)] == [401, 401]
        assert browser.post("/login", json={"token": token}, headers={"Origin": server.address}).status_code == 401


def test_logins_move_with_the_cases_and_a_shared_session_ends_with_its_token(catalog, database):
    token, shared = Logins(catalog).make("Reviewer A"), Logins(catalog, TOKEN)
    cookie = shared.log_in(TOKEN, "Reviewer A")
    move(catalog, database)
    assert shared.with_cookie(shared.log_in(token, "Another")) == User("Reviewer A", False)
    assert shared.with_cookie(cookie) == User("Reviewer A (shared token)", True)
    assert [Logins(catalog, other).with_cookie(cookie) for other in ("", "another")] == [None, None]
    assert Logins(catalog).with_token("") is None
    for name in ("Reviewer A", "Reviewer A (shared token)", " "):
        with pytest.raises(UsageError):
            shared.make(name)


def test_a_body_over_the_limit_is_refused_however_it_is_sent(server, client):
    megabytes = [OPENING, *[bytes(1 << 20)] * 33]
    for content in (b"".join(megabytes), iter(megabytes)):
        answer = client.post("/api/screen", content=content, headers=MULTIPART)
        assert (answer.status_code, "32 MiB" in answer.json()["detail"]) == (413, True)
    assert client.post("/api/cases/1/decision", content=iter([bytes(1 << 20)])).status_code == 413
    with server.client("") as stranger:
        assert stranger.post("/login", content=iter([OPENING, bytes(5000)]), headers=MULTIPART).status_code == 413


def test_an_upload_that_stalls_is_ended_and_holds_nobody_up(catalog):
    with in_thread(catalog, silence_seconds=0.5) as client:
        head = f"POST /api/screen HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        head += f"Content-Type: {MULTIPART['Content-Type']}\r\nContent-Length: 9000\r\n\r\n"
        with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as slow:
            slow.sendall(head.encode() + OPENING)
            assert client.get("/api/cases").status_code == 200
            assert slow.makefile().read().startswith("HTTP/1.1 408")


def test_each_login_has_its_own_rate_and_strangers_use_up_none(catalog):
    other = {"Authorization": f"Bearer {Logins(catalog).make('Reviewer A')}"}
    with in_thread(catalog, rate=1) as client:
        for headers, usual in (({"Authorization": "Bearer wrong"}, 401), ({}, 404), (other, 404)):
            answers = [client.get("/api/none", headers=headers) for _ in range(12)]
            assert [answer.status_code for answer in answers[:3]] == [usual] * 3
            assert {answer.headers["retry-after"] for answer in answers if answer.status_code == 429} == {"3"}


def test_a_job_that_is_slow_or_dies_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "QUICK_SECONDS", 0.05)

    async def trial():
        pool = workers.Workers(tmp_path, 1, 600)
        stuck = asyncio.create_task(pool.run(slow_jobs.wait_for, "go"))
        await asyncio.sleep(0)
        with pytest.raises(HTTPException, match="503"):
            await pool.run(slow_jobs.die)
        assert not stuck.done()
        (tmp_path / "go").touch()
        assert await stuck == "go"
        with pytest.raises(HTTPException, match="422"):
            await workers.Workers(tmp_path, 1, 0.2).run(slow_jobs.wait_for, "never")

    asyncio.run(trial())


def test_a_database_that_is_gone_fails_the_health_check_and_lets_nobody_in(catalog):
    login = {"Authorization": f"Bearer {Logins(catalog).make('Reviewer A')}"}
    with in_thread(catalog) as client:
        (catalog / "cases.sqlite").unlink()
        answers = [client.get("/api/health"), client.get("/api/cases", headers=login)]
    assert [(answer.status_code, str(catalog) in answer.text) for answer in answers] == [(503, False)] * 2


def started(catalog, stderr, *options):
    env = {name: value for name, value in os.environ.items() if name != "MELSCREEN_TOKEN"}
    command = [sys.executable, "-m", "screening", "serve", catalog, "--port", "0", "--workers", "1", *options]
    return psutil.Popen(command, env=env, stderr=stderr, text=True)


def test_with_no_token_a_terminal_gets_a_link_and_a_log_gets_advice(catalog):
    ours, theirs = pty.openpty()
    with started(catalog, theirs) as process, os.fdopen(ours) as terminal:
        os.close(theirs)
        address, token = next(filter(None, (re.search(r"(http\S+)#(\S+)", line) for line in terminal))).groups()
        status = httpx.post(address, json={"token": token}, trust_env=False, timeout=60).status_code
        process.terminate()
    assert status == 200
    with started(catalog, subprocess.PIPE) as process:
        said = [process.stderr.readline() for _ in range(3)]
        address = re.search(r"http\S+/ ", said[0])[0].strip()
        status = httpx.get(address, params={"token": "misplaced"}, trust_env=False, timeout=60).status_code
        process.terminate()
        assert (status, process.stderr.read()) == (401, "")
    assert said[2].strip().startswith("melscreen login")


def test_without_the_extra_the_error_says_what_to_install(catalog):
    script = "import sys; sys.modules['uvicorn'] = None; from screening.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "serve", catalog], capture_output=True, text=True, check=False)
    assert (done.returncode, "pip install 'melscreen[serve]'" in done.stderr) == (1, True)
