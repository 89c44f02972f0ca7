"""A real `leaderboard serve` on loopback, and commands that can be killed, for benchmarks and fault tests."""

import contextlib
import io
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import urllib3

_IMPORTED = [
    "server.cli",
    "server.web.app",
    "server.organising.backup",
    "server.organising.replacing_gold",
    "alembic.command",
]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __init__(self, folder: Path, *options: str) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder.parent / f"server-{self.port}.log"
        self._command = [
            sys.executable,
            "-m",
            "server",
            "serve",
            str(folder),
            "--port",
            str(self.port),
            *options,
        ]

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        wait_until(self._is_healthy, "the server")

    def kill(self) -> None:
        """SIGKILL for the master and every worker at once, as when the machine's memory runs out."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        wait_until(lambda: not is_listening(self.port), "the port to close")

    def _is_healthy(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server stopped:\n{self.log.read_text()}")
        try:
            return urllib3.request("GET", f"{self.url}/healthz", retries=False, timeout=10).status == 200
        except urllib3.exceptions.HTTPError:
            return False


@contextlib.contextmanager
def served(folder: Path, *options: str) -> Iterator[Server]:
    server = Server(folder, *options)
    try:
        server.start()
        yield server
    finally:
        server.kill()


class Command:
    """A `leaderboard` command whose imports are already done, so that a kill falls in its work.

    With `dies_at`, it kills itself at the first such audit event.
    """

    def __init__(self, *arguments: object, dies_at: str = "") -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_IMPORTED)
        ready, told = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_run, args=([*map(str, arguments)], dict(os.environ), dies_at, told)
        )
        self._process.start()
        told.close()
        ready.recv()
        self._began, self.seconds = time.monotonic(), 0.0

    def wait(self, seconds: float | None = None) -> int | None:
        self._process.join(seconds)
        self.seconds = time.monotonic() - self._began
        return self._process.exitcode

    def kill(self) -> bool:
        """Whether it was still running. Only the command is killed: its helpers must end by themselves."""
        self._process.kill()
        return self.wait() == -signal.SIGKILL


def _run(arguments: list[str], environment: dict[str, str], dies_at: str, told: Connection) -> None:
    from server.cli import main

    os.environ.clear()
    os.environ.update(environment)
    if dies_at:
        # Caching a late import would raise file events of its own.
        sys.dont_write_bytecode = True
        sys.addaudithook(lambda name, _: os.kill(os.getpid(), signal.SIGKILL) if name == dies_at else None)
    told.send(None)
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            main(arguments)
    except SystemExit as end:
        sys.exit(end.code and said.getvalue())


def upload(
    url: str,
    token: str,
    task: str,
    data: bytes,
    pool: urllib3.PoolManager | None = None,
    seconds: float = 120,
) -> urllib3.BaseHTTPResponse:
    """On a connection of its own, as each team's upload is."""
    with pool or urllib3.PoolManager() as connections:
        return connections.request(
            "POST",
            f"{url}/api/v1/tasks/{task}/submissions",
            fields={"file": ("predictions", data)},
            headers={"Authorization": f"Bearer {token}"},
            retries=False,
            timeout=seconds,
        )
