"""Asking a language model behind an OpenAI-compatible address."""

import os
import re
import threading
from enum import Enum
from typing import Any

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError

from baselines.progress import say
from baselines.tables.settings import Rerank
from scorer.reading.problems import InputError

# Not OPENAI_API_KEY: a key that happens to be set must not go to whatever address is named.
KEY_VARIABLE = "MEDTASK_RERANK_KEY"
_PATH = "/chat/completions"
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 60
_SUCCESSORS = {"max_tokens": "max_completion_tokens", "temperature": None}
# How services word a 400 for one text that their filter refuses. Proxies often pass on the message alone.
_FILTERED = re.compile(
    rb"content_filter|content.?policy.?violation|content management policy|invalid_prompt", re.I
)
_TOO_FEW_TOKENS = re.compile(rb"higher max_(completion_)?tokens|output limit was reached")
_ADVICE = {
    400: "check --rerank_model, or lower prediction.rerank.max_characters or max_tokens",
    401: f"put its key in {KEY_VARIABLE}",
    403: f"put its key in {KEY_VARIABLE}",
    404: "check --rerank_model, and the address, which usually ends in /v1",
    429: "lower prediction.rerank.workers, or check the key's quota",
}


class Unanswered(Enum):
    """Why one text got no answer, though others may."""

    DECLINED = "the model or its content filter declined {rows}"
    CUT_OFF = "the model was cut off on {rows}, where a higher prediction.rerank.max_tokens may help"


class Chat:
    def __init__(self, url: str, model: str, settings: Rerank) -> None:
        self.url, self.model, self.settings = _endpoint(url), model, settings
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has; set it again")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._pool = urllib3.PoolManager(maxsize=settings.workers, headers=headers, timeout=settings.timeout)
        self._reached, self._changing = False, threading.Lock()
        self._options: dict[str, Any] = {"model": model, "temperature": 0, "max_tokens": settings.max_tokens}

    def ask(self, prompt: str) -> str | Unanswered:
        """The model's answer, without its reasoning.

        No error repeats what the server said, since that may quote the prompt.
        """
        response = self._accepted(prompt)
        if response.status == 400 and _FILTERED.search(response.data):
            return Unanswered.DECLINED
        if response.status == 400 and _TOO_FEW_TOKENS.search(response.data):
            raise self._out_of_tokens()
        if response.status != 200:
            other = (
                "redirects are not followed" if response.get_redirect_location() else "see the server's log"
            )
            raise InputError(f"{self.url}: answered {response.status}; {_ADVICE.get(response.status, other)}")
        try:
            choice = response.json()["choices"][0]
            if (ending := choice.get("finish_reason")) == "content_filter":
                return Unanswered.DECLINED
            message = choice["message"]
            # Some chat templates put the opening tag in the prompt, so only the closing one comes back.
            answer = (message.get("content") or "").rpartition("</think>")[2].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{self.url}: the answer is not a chat completion; check the address") from None
        if message.get("refusal"):
            return Unanswered.DECLINED
        if "<think>" in answer or (not answer and ending == "length"):
            raise self._out_of_tokens()
        if message.get("content") is None:
            raise InputError(f"{self.url}: the answer has no content; check --rerank_model")
        return Unanswered.CUT_OFF if ending == "length" else answer

    def _out_of_tokens(self) -> InputError:
        return InputError(
            f"{self.url}: the model spent its {self.settings.max_tokens:,} tokens on reasoning, and "
            "never answered; raise prediction.rerank.max_tokens, to thousands for a reasoning model"
        )

    def _accepted(self, prompt: str) -> urllib3.BaseHTTPResponse:
        """OpenAI's reasoning models refuse two usual parameters by name. Each is changed once, for good."""
        while True:
            options = self._options
            response = self._post({"messages": [{"role": "user", "content": prompt}], **options})
            refused = _refused_parameter(response)
            if refused not in options or refused not in _SUCCESSORS:
                return response
            successor = _SUCCESSORS[refused]
            with self._changing:
                if refused in self._options:
                    kept = {key: value for key, value in self._options.items() if key != refused}
                    self._options = kept | ({successor: options[refused]} if successor else {})
                    say(f"The model refuses {refused}, so {successor or 'its own default'} is used instead")

    def _post(self, body: dict[str, Any]) -> urllib3.BaseHTTPResponse:
        retries = _OpenRetry(
            self.settings.retries,
            # An address that has never answered is more likely mistyped than busy.
            connect=None if self._reached else 0,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=0.5,
            backoff_jitter=0.25,
            raise_on_status=False,
        )
        try:
            # A redirect would take the text to an address that the user did not name.
            response = self._pool.request("POST", self.url, json=body, retries=retries, redirect=False)
        except HTTPError as error:
            reason = type(getattr(error, "reason", error)).__name__
            raise InputError(f"{self.url}: no answer ({reason}); check the address and the server") from None
        self._reached = True
        return response


class _OpenRetry(urllib3.Retry):
    """Says when the server asks for a wait, and leaves a long one to the user."""

    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        seconds = super().get_retry_after(response)
        if seconds and seconds > _LONGEST_WAIT:
            raise InputError(
                f"the server answered {response.status}, and asks to wait {seconds:,.0f} seconds"
            )
        if seconds:
            say(f"The server answered {response.status}; waiting {seconds:.0f} s, as it asks")
        return seconds


def _refused_parameter(response: urllib3.BaseHTTPResponse) -> str:
    """The parameter that a 400 calls unsupported. A value that is merely too large has another code."""
    try:
        error = response.json()["error"] if response.status == 400 else {}
        # Proxies often pass on the message alone.
        named = re.match(r"Unsupported (?:parameter|value): '(\w+)'", error.get("message") or "")
        if named:
            return named[1]
        return str(error.get("param")) if str(error.get("code")).startswith("unsupported") else ""
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""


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
