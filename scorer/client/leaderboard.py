"""A leaderboard's API, as a team uses it: uploading predictions and downloading data."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from scorer.client.downloads import ListedFile, byte_progress, is_file_name
from scorer.core.task import TASK_NAME
from scorer.reading.files import MEGABYTE, Source
from scorer.reading.problems import InputError

# urllib3 allows each piece of a body the connect timeout, so an upload goes in pieces that any line can send.
_TIMEOUT = urllib3.Timeout(connect=30, read=120)
_PIECE_BYTES = 16_384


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
        name, advice = Path(file.name).name, "Trying again costs no second upload."
        body, content_type = urllib3.encode_multipart_formdata({**fields, "file": (name, file.data)})
        headers = {"Content-Type": content_type, "Content-Length": str(len(body))}
        with (
            byte_progress(name, len(body)) as advance,
            self._request("POST", "submissions", advice, headers, _pieces(body, advance)) as response,
        ):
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
        self,
        method: str,
        path: str,
        advice: str,
        headers: Mapping[str, str] | None = None,
        body: Iterator[bytes] | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Gives a successful response, whose body has yet to be read."""
        try:
            # No redirect is followed: the token and the file go to the address named, or nowhere.
            with (
                _pool_for(self._server) as pool,
                pool.request(
                    method,
                    f"{self._server.rstrip('/')}/api/v1/tasks/{self._task}/{path}",
                    body=body,
                    headers={"Authorization": f"Bearer {self._token}", **(headers or {})},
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


def _pieces(body: bytes, advance: Callable[[int], None]) -> Iterator[bytes]:
    for start in range(0, len(body), _PIECE_BYTES):
        piece = body[start : start + _PIECE_BYTES]
        yield piece
        advance(len(piece))


def _pool_for(server: str) -> urllib3.PoolManager:
    """Follows HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, as curl and pip do."""
    address, proxies = urllib3.util.parse_url(server), getproxies()
    named = proxies.get(address.scheme or "") or proxies.get("all")
    if not named or proxy_bypass(address.netloc or ""):
        return urllib3.PoolManager(retries=False, timeout=_TIMEOUT)
    try:
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        login, _, host = proxy.netloc.rpartition("@")
        return urllib3.ProxyManager(
            f"{proxy.scheme}://{host}",
            proxy_headers=urllib3.make_headers(proxy_basic_auth=unquote(login) or None),
            retries=False,
            timeout=_TIMEOUT,
        )
    except ValueError:
        # The address is not quoted, since it may hold a password.
        raise InputError(
            "The proxy variable must look like http://host:port; SOCKS is not supported"
        ) from None


def receipt_lines(is_new: bool, receipt: dict[str, Any]) -> Iterator[str]:
    yield (
        f"Accepted as submission {receipt['id']}."
        if is_new
        else f"Already uploaded as submission {receipt['id']}."
    )
    if updated := receipt.get("updated"):
        yield f"Saved its new {' and '.join(updated).replace('system', 'system name')}."
    yield f"Score: {'hidden until it is published' if receipt['score'] is None else receipt['score']}"
    yield f"SHA-256: {receipt['digest']}"
    if final := receipt["final_id"]:
        yield f"Final entry: {'this upload' if final == receipt['id'] else f'submission {final}'}"
    yield receipt["final_rule"]
    quota = receipt["quota"]
    if quota["daily_left"] is not None:
        resets = f" (resets at {quota['resets_at']})" if quota["resets_at"] else ""
        yield f"Uploads left today: {quota['daily_left']}{resets}"
    if quota["total_left"] is not None:
        yield f"Uploads left in this phase: {quota['total_left']}"
