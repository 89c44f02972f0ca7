"""The deployment of the docs: two replicas on PostgreSQL, behind deploy/nginx.conf with TLS."""

import re
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
import urllib3
from sqlalchemy import exc

from benchmarks.server_process import free_port, is_listening, served, upload, wait_until
from server import times
from server.store.database import URL_VARIABLE, Database
from tests.server.kit import Season, answers, slow_upload

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl")
OPTIONS = ("--proxies", "1", "--trust_request_began", "--workers", "1")


@contextmanager
def nginx(folder, replicas):
    port = free_port()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout privkey.pem"
    request += " -out fullchain.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    site = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
    for old, new in [
        (":8001", f":{replicas[0].port}"),
        (":8002", f":{replicas[1].port}"),
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("/etc/ssl/leaderboard", str(folder)),
        ("/var/log/nginx", str(folder)),
    ]:
        site = site.replace(old, new)
    paths = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main = f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
    main += f"http {{ access_log off; {paths} {site} }}"
    (folder / "nginx.conf").write_text(main)
    process = subprocess.Popen([NGINX, "-e", folder / "error.log", "-c", folder / "nginx.conf"])
    try:
        wait_until(lambda: is_listening(port), "nginx", seconds=30)
        yield port
    finally:
        process.terminate()
        process.wait()


def test_two_replicas_behind_nginx(tmp_path, new_postgres, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, new_postgres())
    season = Season(tmp_path)
    season.add_task("--daily_quota", "0", "--total_quota", "3", "--closes", "2999-01-01T00:00:00+00:00")
    racer, slow, *teams = (season.team(f"T{number}") for number in range(12))
    copy = shutil.copytree(season.folder, tmp_path / "second-machine")
    with (
        served(season.folder, *OPTIONS) as first,
        served(copy, *OPTIONS) as second,
        nginx(tmp_path, [first, second]) as port,
        ThreadPoolExecutor(20) as pool,
    ):
        url, tls = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=tmp_path / "fullchain.pem")

        def send(token, data):
            return upload(url, token, "triage", data, urllib3.PoolManager(ssl_context=tls))

        raced = pool.map(lambda row: send(racer, answers([row])).status, range(20))
        assert sorted(raced) == [201] * 3 + [429] * 17
        assert all("POST" in replica.log.read_text() for replica in (first, second))

        # The form comes from one replica and goes to the other.
        with urllib3.PoolManager(ssl_context=tls) as browser:
            form = browser.request("GET", f"{url}/sign-in")
            fields = {"token": racer, "csrf_token": re.search(rb'csrf_token" value="([^"]+)', form.data)[1]}
            headers = {"Cookie": form.headers["Set-Cookie"].split(";")[0], "Referer": f"{url}/sign-in"}
            signed_in = browser.request(
                "POST", f"{url}/sign-in", fields=fields, headers=headers, redirect=False
            )
        assert signed_in.status == 303 and "Secure" in signed_in.headers["Set-Cookie"]

        # A file added once is on both replicas.
        (tmp_path / "train.txt").write_bytes(b"notes")
        season.run("file add", tmp_path / "train.txt", "--task", "triage")
        for replica in (first, second):
            address = f"{replica.url}/api/v1/tasks/triage/files/train.txt"
            assert (
                urllib3.request("GET", address, headers={"Authorization": f"Bearer {racer}"}).data == b"notes"
            )

        sent = [pool.submit(send, token, answers([row])) for row in range(3) for token in teams]
        sent[0].result()
        second.kill()
        assert {each.result().status for each in sent} <= {200, 201}
        assert [len(season.history(token)["submissions"]) for token in teams] == [3] * 10

        closes = times.now() + timedelta(seconds=3)
        season.edit("2999-01-01T00:00:00+00:00", closes.isoformat())
        with tls.wrap_socket(
            socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1"
        ) as connection:
            assert slow_upload(connection, slow, answers(), until=closes) == 201
        with tls.wrap_socket(
            socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1"
        ) as connection:
            backdated = f"X-Request-Began: {closes.timestamp() - 60} 0\r\n"
            assert slow_upload(connection, slow, answers([1]), until=closes, headers=backdated) == 403

        first.kill()
        down = send(slow, answers())
        assert down.status == 503 and "Try again" in down.json()["message"]
    assert not any(racer in log.read_text() for log in tmp_path.glob("*.log"))
    season.event.database.close()


def test_behind_a_second_proxy_each_client_has_its_own_throttle(tmp_path):
    season = Season(tmp_path)
    season.edit("max_upload_mb = 50", "[throttles]\nfailed_sign_ins = 1")
    with (
        served(season.folder, "--proxies", "2", "--workers", "1") as server,
        nginx(tmp_path, [server] * 2) as port,
    ):
        url, tls = (
            f"https://127.0.0.1:{port}/sign-in",
            ssl.create_default_context(cafile=tmp_path / "fullchain.pem"),
        )

        def sign_in(forwarded):
            """This test stands for the load balancer, which appends the client's address."""
            with urllib3.PoolManager(ssl_context=tls, retries=False) as browser:
                form = browser.request("GET", url)
                fields = {
                    "token": "team_" + "0" * 40,
                    "csrf_token": re.search(rb'csrf_token" value="([^"]+)', form.data)[1],
                }
                headers = {
                    "Cookie": form.headers["Set-Cookie"].split(";")[0],
                    "Referer": url,
                    "X-Forwarded-For": forwarded,
                }
                return browser.request("POST", url, fields=fields, headers=headers).status

        clients = ["192.0.2.1", "192.0.2.2", "192.0.2.1", "192.0.2.3, 192.0.2.1"]
        assert [sign_in(client) == 429 for client in clients] == [False, False, True, True]


def test_two_replicas_of_four_workers_fit_postgres_default_connections(new_postgres):
    database = Database.postgres(new_postgres())
    database.engine.pool._timeout = 0.01
    with ExitStack() as held, pytest.raises(exc.TimeoutError):
        for _ in range(97 // 8 + 1):
            held.enter_context(database.engine.connect())
    database.close()
