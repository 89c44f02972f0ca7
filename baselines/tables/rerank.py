"""Zero-shot re-ranking: a language model picks among a classifier's likeliest labels."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import IO, Any

import numpy as np

from baselines.progress import progress, say
from baselines.runs.folder import Run
from baselines.runs.system import Request
from baselines.tables.chat import Chat, Unanswered
from baselines.tables.settings import Rerank
from baselines.tables.text import normalise_arabic
from scorer.cli.shared import warn
from scorer.core.counts import Floats, Ints
from scorer.reading.problems import InputError, plural

_HEADER = json.dumps({"rerank_cache_format": 1})
_PROMPT = """Classify the text into exactly one of the categories.

Text:
{text}

Categories:
{categories}

Answer with the name of one category, exactly as it is written above, and nothing else."""


class Reranker:
    def __init__(self, run: Run, settings: Rerank, request: Request) -> None:
        if not (request.rerank_url and request.rerank_model):
            raise InputError("re-ranking needs both --rerank_url and --rerank_model; neither has a default")
        self.settings = settings
        self.chat = Chat(request.rerank_url, request.rerank_model, self.settings)
        self.names = list(run.task.labels.values())
        self.cache = Path(self.settings.cache or run.folder / "rerank.jsonl")
        # For a prompt's digest, the index of the candidate that was named. It holds no text.
        self.answers = self._read_cache()

    def choose(self, texts: Sequence[str], logits: Floats) -> Ints:
        ranked = np.argsort(-logits, axis=1, kind="stable")[:, : self.settings.candidates]
        keys, unasked = [], {}
        for text, candidates in zip(texts, ranked, strict=True):
            names = [self.names[index] for index in candidates]
            categories = "\n".join(f"- {name}" for name in names)
            prompt = _PROMPT.format(text=text[: self.settings.max_characters], categories=categories)
            question = [self.chat.url, self.chat.model, prompt]
            keys.append(hashlib.sha256(json.dumps(question).encode()).hexdigest())
            if keys[-1] not in self.answers:
                unasked[keys[-1]] = (prompt, names)
        cached = sum(key in self.answers for key in keys)
        unanswered = self._ask(unasked)
        indices = [self.answers[key] for key in keys if key in self.answers]
        reasons = Counter(unanswered[key] for key in keys if key in unanswered)
        faults = [reason.value.format(rows=plural(rows, "row")) for reason, rows in reasons.items()]
        if faults and not indices:
            raise InputError(faults)
        warn(f"{fault}. Such rows keep the classifier's choice, and a repeat asks again" for fault in faults)
        say(
            f"Re-ranked {plural(len(indices), 'row')} ({cached:,} from the cache): "
            f"{sum(map(bool, indices)):,} changed, {indices.count(0):,} confirmed, "
            f"{indices.count(None):,} named no candidate and kept the classifier's choice"
        )
        return ranked[np.arange(len(keys)), [self.answers.get(key) or 0 for key in keys]]

    def _ask(self, questions: dict[str, tuple[str, list[str]]]) -> dict[str, Unanswered]:
        """Keeps the answers, and returns why the other questions got none."""

        def ask(key: str) -> tuple[str, str | Unanswered]:
            return key, self.chat.ask(questions[key][0])

        unanswered: dict[str, Unanswered] = {}
        if not questions:
            return unanswered
        say(f"Sending {plural(len(questions), 'text')} to {self.chat.url}")
        with (
            self._appending() as file,
            ThreadPool(self.settings.workers) as pool,
            progress("Re-ranking", len(questions)) as advance,
        ):
            try:
                for key, answer in pool.imap_unordered(ask, questions):
                    if isinstance(answer, Unanswered):
                        unanswered[key] = answer
                    else:
                        self.answers[key] = named_candidate(answer, questions[key][1])
                        # The line break comes first, so that a torn line spoils no other.
                        print("\n" + json.dumps([key, self.answers[key]]), end="", file=file, flush=True)
                    advance()
            except InputError as error:
                raise InputError(f"{error}. Answers so far are kept: repeat the command to resume.") from None
        return unanswered

    def _read_cache(self) -> dict[str, int | None]:
        with self._appending() as file:
            file.seek(0)
            header, *lines = file.read().splitlines() or [""]
            if not (header or lines):
                file.write(_HEADER)
            elif header != _HEADER:
                raise InputError(
                    f"{self.cache}: not a re-ranking cache that this release reads; "
                    "set prediction.rerank.cache to a new file"
                )
        answers: dict[str, Any] = {}
        for line in lines:
            with suppress(ValueError, TypeError):
                answers.update([json.loads(line)])
        return answers

    @contextmanager
    def _appending(self) -> Iterator[IO[str]]:
        try:
            with self.cache.open("a+", encoding="utf-8", errors="replace") as file:
                yield file
        except OSError as error:
            raise InputError(
                f"{self.cache}: cannot be written ({error.strerror}); set prediction.rerank.cache"
            ) from None


def named_candidate(answer: str, names: Sequence[str]) -> int | None:
    """The index of the one name that the answer holds. A name inside a longer one does not count."""
    said, wanted = _words(answer), [_words(name) for name in names]
    found = [index for index, name in enumerate(wanted) if name.strip() and name in said]

    def stands_alone(name: str) -> bool:
        rest = said
        for other in (wanted[index] for index in found):
            rest = rest.replace(other, " | ") if name in other and name != other else rest
        return name in rest

    alone = [index for index in found if stands_alone(wanted[index])]
    return alone[0] if len(alone) == 1 else None


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", normalise_arabic(text).casefold())) + " "
