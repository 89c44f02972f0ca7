"""What every route asks of the request: the event, who is signed in, and when an upload began."""

import hmac
import ipaddress
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from flask import current_app, g, request, session

from server import times
from server.errors import Forbidden, NotSignedIn
from server.event.event import Event
from server.store.models import Organiser, Team
from server.teams.sign_ins import signed_in

START_HEADER = "X-Request-Began"
# Without a bound, a request opened before the deadline could be finished days after it.
LONGEST_UPLOAD = timedelta(minutes=10)
FORM_BYTES = 64_000


def event() -> Event:
    return current_app.extensions["event"]


def viewer() -> Team | Organiser | None:
    """Whoever the browser's cookie stands for. The API never looks at cookies."""
    if "viewer" not in g:
        g.viewer = None
        if key := session.get("sign_in"):
            with event().database.read() as database:
                g.viewer = signed_in(database, key)
    return g.viewer


def viewing_team_id() -> int | None:
    account = viewer()
    return account.id if isinstance(account, Team) else None


def signed_in_team() -> Team:
    account = viewer()
    if isinstance(account, Team):
        return account
    raise Forbidden("This page is for teams.") if account else NotSignedIn("Sign in with your team's token.")


def signed_in_organiser() -> Organiser:
    account = viewer()
    if isinstance(account, Organiser):
        return account
    raise Forbidden("This page is for organisers.") if account else NotSignedIn("Sign in as an organiser.")


def allow_upload_body() -> None:
    """Only a known team may send more than a small form."""
    request.max_content_length = event().rules.max_bytes + FORM_BYTES


def received_at() -> datetime:
    """When the request began to arrive. Call this once its body has been read."""
    began = g.began
    if current_app.config["TRUST_REQUEST_BEGAN"]:
        # A buffering proxy sends its clock, and how long it has been reading the request.
        with suppress(ValueError, OverflowError, OSError):
            clock, age = map(float, request.headers.get(START_HEADER, "").split())
            began = min(began, datetime.fromtimestamp(clock - age, UTC))
    return max(began, times.now() - LONGEST_UPLOAD)


def client_address() -> str:
    """A keyed hash, so that the database holds no addresses. An IPv6 host has a whole /64 to itself."""
    address = request.remote_addr or ""
    with suppress(ValueError):
        parsed = ipaddress.IPv6Address(address)
        address = str(parsed.ipv4_mapped or ipaddress.IPv6Network((parsed, 64), strict=False))
    return hmac.new(current_app.config["SECRET_KEY"].encode(), address.encode(), "sha256").hexdigest()[:32]
