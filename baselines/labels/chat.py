"""Asking a language model behind an OpenAI-compatible address."""

import os

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError

from baselines.labels.settings import Rerank
from scorer.reading.problems import InputError

# Not OPENAI_API_KEY: a key that happens to be set must not go to whatever address is named.
KEY_VARIABLE = "MEDTASK_RERANK_KEY"
_PATH = "/chat/completions"
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_ADVICE = {
    400: "check --rerank_model, or lower prediction.rerank.max_characters",
    401: f"put its key in {KEY_VARIABLE}",
    403: f"put its key in {KEY_VARIABLE}",
    404: "check --rerank_model, and the address, which usually ends in /v1",
}


class Chat:
    def __init__(self, url: str, model: str, settings: Rerank) -> None:
        self.url, self.model, self.settings = _endpoint(url), model, settings
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has; set it again")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._pool = urllib3.PoolManager(maxsize=settings.workers, headers=headers, timeout=settings.timeout)
        self._reached = False

    def ask(self, prompt: str) -> str:
        """No error repeats what the server said, since that may quote the prompt."""
        retries = urllib3.Retry(
            self.settings.retries,
            # An address that has never answered is more likely mistyped than busy.
            connect=None if self._reached else 0,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=0.5,
            backoff_jitter=0.25,
            raise_on_status=False,
        )
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt}],
            "temperature": 0,
            "max_tokens": self.settings.max_tokens,
        }
        try:
            # A redirect would take the text to an address that the user did not name.
            response = self._pool.request("POST", self.url, json=body, retries=retries, redirect=False)
        except HTTPError as error:
            reason = type(getattr(error, "reason", error)).__name__
            raise InputError(f"{self.url}: no answer ({reason}); check the address and the server") from None
        self._reached = True
        if response.status != 200:
            other = (
                "redirects are not followed" if response.get_redirect_location() else "see the server's log"
            )
            raise InputError(f"{self.url}: answered {response.status}; {_ADVICE.get(response.status, other)}")
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.url}: the answer is not a chat completion; check the address") from None


def _endpoint(url: str) -> str:
    try:
        parts = urllib3.util.parse_url(url.strip())
    except LocationParseError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.query or parts.fragment:
        raise InputError(
            f"--rerank_url: write a plain address, as http://127.0.0.1:8000/v1; a key goes in {KEY_VARIABLE}"
        )
    return parts.url.rstrip("/").removesuffix(_PATH) + _PATH
