"""Uploading to a leaderboard's API."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import urllib3

from scorer.core.task import TASK_NAME
from scorer.reading.files import Source
from scorer.reading.problems import InputError

_TIMEOUT = urllib3.Timeout(connect=10, read=120)


def submit(
    server: str, token: str, task: str, file: Source, fields: dict[str, str]
) -> tuple[bool, dict[str, Any]]:
    """Whether the upload was new, and its receipt."""
    token = token.strip()
    if not server.startswith(("http://", "https://")):
        raise InputError("--server must begin with https:// (or http://)")
    if not TASK_NAME.fullmatch(task) or task.endswith(".toml"):
        raise InputError("--task is here the task's name on the leaderboard, as in its address /tasks/<name>")
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token holds characters that no token has; copy it again")
    try:
        # No redirect is followed: the token and the file go to the address that the user named, or nowhere.
        response = urllib3.request(
            "POST",
            f"{server.rstrip('/')}/api/v1/tasks/{task}/submissions",
            fields={**fields, "file": (Path(file.name).name, file.data)},
            headers={"Authorization": f"Bearer {token}"},
            retries=False,
            timeout=_TIMEOUT,
        )
    except urllib3.exceptions.HTTPError as error:
        raise InputError(f"{server}: no answer ({error}). Trying again costs no second upload.") from None
    if location := response.get_redirect_location():
        raise InputError(f"{server}: redirects to {location}; if you trust that site, name it as --server")
    try:
        body = response.json()
    except ValueError:
        body = None
    accepted = response.status in (200, 201)
    if not isinstance(body, dict) or ("digest" if accepted else "message") not in body:
        raise InputError(
            f"{server}: answered {response.status} {response.reason}, but not as a leaderboard does"
        )
    if not accepted:
        problems = body.get("problems") or []
        rest = str(InputError(problems, body.get("total")))
        raise InputError(f"{body['message']} (HTTP {response.status})\n{rest}".strip())
    return response.status == 201, body


def receipt_lines(is_new: bool, receipt: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Accepted as submission {receipt['id']}."
        if is_new
        else f"Already uploaded as submission {receipt['id']}."
    )
    yield f"Score: {'hidden until it is published' if receipt['score'] is None else receipt['score']}"
    yield f"SHA-256: {receipt['digest']}"
    quota = receipt["quota"]
    if quota["daily_left"] is not None:
        yield f"Uploads left today: {quota['daily_left']} (resets at {quota['resets_at']})"
    if quota["total_left"] is not None:
        yield f"Uploads left in this phase: {quota['total_left']}"
