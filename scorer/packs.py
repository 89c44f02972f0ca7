"""A pack: prepared gold in one file, as gzipped JSON. A span pack holds the notes."""

import gzip
import json
import zlib
from typing import Any

import numpy as np

from scorer.core.gold import Gold
from scorer.core.task import Task
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.gold import Document, SpanGold
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.notes import Span
from scorer.reading.files import GZIP_MAGIC, Source
from scorer.reading.problems import InputError

PACK_FORMAT = "medtask-kit gold pack"
PACK_VERSION = 1


def is_pack(source: Source) -> bool:
    return source.data.startswith(GZIP_MAGIC)


def pack_bytes(gold: Gold[Any]) -> bytes:
    stored = {
        "format": PACK_FORMAT,
        "version": PACK_VERSION,
        "task": gold.task.to_dict(),
        "groups": gold.members(),
        "warnings": gold.warnings,
        "ids": gold.ids,
    }
    if isinstance(gold, SpanGold):
        split = gold.inputs.split
        stored |= {
            "nltk": gold.tokenized_by,
            "split": None if split is None else sorted(split),
            "documents": [_store_document(document) for document in gold.documents.values()],
        }
    else:
        stored |= {"labels": gold.answers(), "patients": gold.patients, "usage": gold.usage.tolist()}
    return gzip.compress(json.dumps(stored, separators=(",", ":")).encode(), compresslevel=6, mtime=0)


def read_pack(source: Source) -> Gold[Any]:
    try:
        stored = json.loads(gzip.decompress(source.data))
        if stored["format"] != PACK_FORMAT:
            raise ValueError
        if stored["version"] <= PACK_VERSION:
            return _restore(stored)
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ):
        raise InputError(
            f"{source.name}: not a gold pack, or a damaged one; make one with `scorer pack`"
        ) from None
    raise InputError(
        f"{source.name}: pack format {stored['version']} is newer than this release reads "
        f"({PACK_VERSION}); upgrade medtask-kit"
    )


def _restore(stored: dict[str, Any]) -> Gold[Any]:
    task, ids = Task.from_dict(stored["task"]), stored["ids"]
    groups = {
        dimension: {name: np.isin(np.arange(len(ids)), rows) for name, rows in named.items()}
        for dimension, named in stored["groups"].items()
    }
    if task.kind == "labels":
        return LabelGold(
            task, ids, stored["labels"], stored["patients"], stored["usage"], groups, stored["warnings"]
        )
    documents = dict(zip(ids, map(_restore_document, stored["documents"]), strict=True))
    return SpanGold(task, documents, stored["split"], groups, stored["warnings"], stored["nltk"])


def _store_document(document: Document) -> dict[str, Any]:
    return {
        "text": document.text,
        "spans": document.markup.spans,
        "refined": document.markup.refined,
        # The distance from each token boundary to the next: small numbers, which pack well.
        "token_steps": np.diff(document.tokens.T.ravel(), prepend=0).tolist(),
    }


def _restore_document(stored: dict[str, Any]) -> Document:
    markup = Markup([Span(*span) for span in stored["spans"]], [Span(*span) for span in stored["refined"]])
    tokens = np.cumsum(stored["token_steps"], dtype=np.int64).reshape(-1, 2).T.copy()
    return Document(stored["text"], markup, tokens)
