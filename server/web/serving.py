"""Running the site: gunicorn, or waitress on Windows."""

import gc
import logging
import os
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flask import Flask

from scorer.reading.problems import InputError
from server.event.event import Event
from server.gold.processes import cores
from server.gold.versions import current_versions, loaded_gold
from server.web.context import FORM_BYTES
from server.web.organiser_files import MOST_BYTES

if TYPE_CHECKING:
    from waitress.server import BaseWSGIServer

# Uploads wait for their turn in a thread, and pages must still find one free.
THREADS = 64
# No query string, header or cookie: any of them could hold a token.
_ACCESS_LOG = '%(t)s %(h)s "%(m)s %(U)s" %(s)s %(B)s %(M)sms'


def default_workers() -> int:
    return max(2, min(4, cores()))


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"Cannot listen on {host} port {port} ({reason}); choose another with --port"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve(event: Event, app: Flask, listener: socket.socket, workers: int, ready: Callable[[], None]) -> None:
    logging.basicConfig(format="[%(asctime)s] %(levelname)s %(message)s")
    _warm(event, app)
    # A page gives up the interpreter's lock at each database row, and by default waits 5 ms to
    # get it back from an upload that is being scored.
    sys.setswitchinterval(0.0005)
    if sys.platform == "win32":
        ready()
        waitress_server(app, listener).run()
        return
    settings = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": "gthread",
        "threads": THREADS,
        "accesslog": "-",
        "access_log_format": _ACCESS_LOG,
        "loglevel": "info",
        # Whether to believe a proxy is the application's setting alone.
        "forwarded_allow_ips": "",
        # Its default path is the same for every gunicorn on the machine.
        "control_socket_disable": True,
        "when_ready": lambda _arbiter: ready(),
    }
    _run_gunicorn(app, settings)


def waitress_server(app: Flask, listener: socket.socket) -> "BaseWSGIServer":
    from waitress import create_server

    return create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        # Waitress would drop the proxy's headers before the application's own setting sees them.
        clear_untrusted_proxy_headers=False,
        # Its own limit is 1 GiB, and refuses a body of exactly that size too.
        max_request_body_size=MOST_BYTES + FORM_BYTES + 1,
    )


def _warm(event: Event, app: Flask) -> None:
    """Do once, before the workers fork, all that would slow each one's first request."""
    with event.database.read() as session:
        for version in current_versions(session).values():
            loaded_gold(event, version, session).gold.warm_up()
    for template in app.jinja_env.list_templates():
        app.jinja_env.get_template(template)
    event.database.close()
    # Later collections then skip these objects, and leave their pages shared.
    gc.freeze()


def _run_gunicorn(app: Flask, settings: dict[str, Any]) -> None:
    from gunicorn.app.base import BaseApplication

    class Application(BaseApplication):
        def load_config(self) -> None:
            for name in settings.keys() & self.cfg.settings.keys():
                self.cfg.set(name, settings[name])

        def load(self) -> Flask:
            return app

    Application().run()
