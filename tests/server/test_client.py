"""`scorer download` and `scorer submit` against a served event."""

import select
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3
from click.testing import CliRunner
from sqlalchemy import update
from werkzeug.serving import make_server

from scorer import load_gold
from scorer.cli import main
from scorer.client.leaderboard import TaskClient
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes
from server.store.models import FileChunk, ReleasedFile, Upload
from tests.server.kit import Season

EXAMPLE = Path(__file__).parents[2] / "examples/medexact"
FILES = {"train set.txt": b"notes" * 500_000, "فهرست.txt": b"index"}


@pytest.fixture
def season(tmp_path):
    season = Season(tmp_path)
    season.gold = load_gold(EXAMPLE / "data", raw_text_dir=EXAMPLE / "raw_text", tokenizer="plain")
    (tmp_path / "gold.pack").write_bytes(pack_bytes(season.gold))
    season.run("task add", "--gold", tmp_path / "gold.pack", "--no_private")
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
        season.run("file add", tmp_path / name, "--task", "medexact")
    server = make_server("127.0.0.1", 0, season.app)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    season.environment = {
        "MEDTASK_SERVER": f"http://127.0.0.1:{server.port}",
        "MEDTASK_TOKEN": season.team("A"),
    }
    yield season
    server.shutdown()


def scorer(season, *arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], env=season.environment, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_download_fetches_what_is_missing_and_replaces_nothing_unasked(season):
    folder = season.root / "data"
    assert "train set.txt (2.5 MB" in scorer(season, "download", "--list", "--output", folder)
    assert not folder.exists()
    scorer(season, "download", "--output", folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == FILES
    (folder / "فهرست.txt").write_bytes(b"mine!")
    again = scorer(season, "download", "--output", folder, status=1)
    assert "Already have" in again and "--overwrite" in again
    assert (folder / "فهرست.txt").read_bytes() == b"mine!"
    scorer(season, "download", "فهرست.txt", "--output", folder, "--overwrite")
    assert (folder / "فهرست.txt").read_bytes() == b"index"
    assert "medexact has: train set.txt" in scorer(season, "download", "absent", status=1)
    season.run("team disqualify", "A")
    assert "disqualified" in scorer(season, "download", "--output", folder, status=1)


def test_a_damaged_file_or_a_name_that_is_a_path_is_not_saved(season):
    folder = season.root / "data"
    with season.event.database.write() as session:
        session.execute(update(FileChunk).filter_by(data=b"index").values(data=b"other"))
    assert "wrong SHA-256" in scorer(season, "download", "فهرست.txt", "--output", folder, status=1)
    with season.event.database.write() as session:
        session.execute(update(ReleasedFile).filter_by(name="فهرست.txt").values(name="../outside"))
    assert "not as a leaderboard does" in scorer(season, "download", "--output", folder, status=1)
    assert not any(folder.iterdir())


def test_submitting_a_folder_sends_its_ann_files_and_not_its_notes(season):
    folder = season.root / "run"
    folder.mkdir()
    for name, document in season.gold.documents.items():
        lines = [
            f"T{number}\t{category} {start} {end}\t{' '.join(document.text[start:end].split())}\n"
            for number, (start, end, category, _) in enumerate(document.markup.spans, 1)
        ]
        (folder / f"{name}.ann").write_text("".join(lines), "utf-8")
        (folder / f"{name}.txt").write_text(document.text, "utf-8")
    receipt = scorer(season, "submit", "--predictions", folder)
    assert "Score: 1.0" in receipt and "Final entry: this upload" in receipt
    assert "Already uploaded" in scorer(season, "submit", "--predictions", folder)
    with season.event.database.read() as session:
        assert b".txt" not in session.get_one(Upload, 1).data


class Slow(BaseHTTPRequestHandler):
    """Takes a body in pieces, over far longer than the timeout that the test sets."""

    def do_POST(self):
        left = int(self.headers["Content-Length"])
        while left:
            left -= len(self.rfile.read(min(left, 100_000)))
            time.sleep(0.01)
        self.send_response(201)
        self.end_headers()
        self.wfile.write(b'{"digest": "arrived"}')


class Proxy(BaseHTTPRequestHandler):
    """Tunnels to the port of the test's own server, whatever host is asked for."""

    def do_CONNECT(self):
        self.server.asked.append((self.path, dict(self.headers)))
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            self.send_response(200)
            self.end_headers()
            ends = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select([*ends], [], [])[0][0]).recv(65536):
                ends[source].sendall(data)


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def test_an_upload_may_take_longer_than_the_connect_timeout(monkeypatch):
    monkeypatch.setattr("scorer.client.leaderboard._TIMEOUT", urllib3.Timeout(connect=1.5, read=60))
    with running(ThreadingHTTPServer(("127.0.0.1", 0), Slow)) as server:
        leaderboard = TaskClient(f"http://127.0.0.1:{server.server_port}", "token", "task")
        assert leaderboard.submit(Source("run.json", bytes(30_000_000)), {}) == (True, {"digest": "arrived"})


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_proxy_variables_are_followed(season):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    request += " -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=season.root, check=True, capture_output=True)
    certificate = str(season.root / "cert.pem"), str(season.root / "key.pem")
    with (
        running(make_server("127.0.0.1", 0, season.app, ssl_context=certificate)) as site,
        running(ThreadingHTTPServer(("127.0.0.1", 0), Proxy)) as proxy,
    ):
        proxy.target, proxy.asked = site.port, []
        season.environment |= dict.fromkeys(["https_proxy", "no_proxy", "NO_PROXY"]) | {
            "MEDTASK_SERVER": f"https://127.0.0.1:{site.port}",
            "HTTPS_PROXY": f"me:p%40ss@127.0.0.1:{proxy.server_port}",
            "SSL_CERT_FILE": certificate[0],
        }
        assert "Accepted" in scorer(season, "submit", "--predictions", EXAMPLE / "predictions.json")
        assert "train set.txt" in scorer(season, "download", "--list")
        assert [address for address, _ in proxy.asked] == [f"127.0.0.1:{site.port}"] * 2
        headers = {name.lower(): value for name, value in proxy.asked[0][1].items()}
        assert headers["proxy-authorization"] == "Basic bWU6cEBzcw==" and "authorization" not in headers
        season.environment["NO_PROXY"] = "127.0.0.1"
        scorer(season, "download", "--list")
        assert len(proxy.asked) == 2
        season.environment |= {"NO_PROXY": None, "HTTPS_PROXY": "socks5://me:secret@127.0.0.1:1"}
        refusal = scorer(season, "download", "--list", status=1)
        assert "SOCKS" in refusal and "secret" not in refusal
