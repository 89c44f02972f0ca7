"""A leaderboard's API, as a team uses it: uploading predictions and downloading data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3

from scorer.core.task import TASK_NAME
from scorer.downloads import ListedFile, is_file_name
from scorer.reading.files import MEGABYTE, Source
from scorer.reading.problems import InputError

_TIMEOUT = urllib3.Timeout(connect=10, read=120)


class TaskClient:
    """One task on one leaderboard."""

    def __init__(self, server: str, token: str, task: str) -> None:
        self._server, self._token, self._task = server, token.strip(), task
        if not server.startswith(("http://", "https://")):
            raise InputError("--server must begin with https:// (or http://)")
        if not TASK_NAME.fullmatch(task) or task.endswith(".toml"):
            raise InputError(
                "--task is here the task's name on the leaderboard, as in its address /tasks/<name>"
            )
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError("The token holds characters that no token has; copy it again")

    def submit(self, file: Source, fields: dict[str, str]) -> tuple[bool, dict[str, Any]]:
        """Whether the upload was new, and its receipt."""
        form = {**fields, "file": (Path(file.name).name, file.data)}
        with self._request("POST", "submissions", "Trying again costs no second upload.", form) as response:
            return response.status == 201, self._body(response, "digest")

    def files(self) -> list[ListedFile]:
        with self._request("GET", "files", "Try again.") as response:
            listed = self._body(response, "files")["files"]
        try:
            files = [ListedFile(each["name"], int(each["size"]), each["sha256"]) for each in listed]
            # The names become paths on this machine.
            if all(is_file_name(file.name) for file in files):
                return files
        except (KeyError, TypeError, ValueError, AttributeError):
            pass
        raise self._strange(response)

    def download(self, file: ListedFile, path: Path) -> None:
        with self._request(
            "GET", f"files/{quote(file.name)}", "Try again: finished files are kept."
        ) as response:
            file.save(response.stream(MEGABYTE), path)

    @contextmanager
    def _request(
        self, method: str, path: str, advice: str, fields: dict[str, Any] | None = None
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Gives a successful response, whose body has yet to be read."""
        try:
            # No redirect is followed: the token and the file go to the address named, or nowhere.
            with (
                urllib3.PoolManager(retries=False, timeout=_TIMEOUT) as pool,
                pool.request(
                    method,
                    f"{self._server.rstrip('/')}/api/v1/tasks/{self._task}/{path}",
                    fields=fields,
                    headers={"Authorization": f"Bearer {self._token}"},
                    preload_content=False,
                    redirect=False,
                ) as response,
            ):
                self._check(response)
                yield response
        except urllib3.exceptions.HTTPError as error:
            raise InputError(f"{self._server}: no answer ({error}). {advice}") from None

    def _check(self, response: urllib3.BaseHTTPResponse) -> None:
        if location := response.get_redirect_location():
            raise InputError(
                f"{self._server}: redirects to {location}; if you trust that site, name it as --server"
            )
        if response.status not in (200, 201):
            body = self._body(response, "message")
            rest = str(InputError(body.get("problems") or [], body.get("total")))
            raise InputError(f"{body['message']} (HTTP {response.status})\n{rest}".strip())

    def _body(self, response: urllib3.BaseHTTPResponse, key: str) -> dict[str, Any]:
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or key not in body:
            raise self._strange(response)
        return body

    def _strange(self, response: urllib3.BaseHTTPResponse) -> InputError:
        return InputError(
            f"{self._server}: answered {response.status} {response.reason}, but not as a leaderboard does"
        )


def receipt_lines(is_new: bool, receipt: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Accepted as submission {receipt['id']}."
        if is_new
        else f"Already uploaded as submission {receipt['id']}."
    )
    yield f"Score: {'hidden until it is published' if receipt['score'] is None else receipt['score']}"
    yield f"SHA-256: {receipt['digest']}"
    # A leaderboard of the first release says neither.
    if final := receipt.get("final_id"):
        yield f"Final entry: {'this upload' if final == receipt['id'] else f'submission {final}'}"
    if rule := receipt.get("final_rule"):
        yield rule
    quota = receipt["quota"]
    if quota["daily_left"] is not None:
        resets = f" (resets at {quota['resets_at']})" if quota["resets_at"] else ""
        yield f"Uploads left today: {quota['daily_left']}{resets}"
    if quota["total_left"] is not None:
        yield f"Uploads left in this phase: {quota['total_left']}"
