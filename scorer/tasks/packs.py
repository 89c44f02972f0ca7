"""A pack: prepared gold in one file, as gzipped JSON. A span pack holds the notes."""

import gzip
import json
import re
import zlib
from typing import Any

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import IGNORED, AnyGold, Cohort, Gold
from scorer.kinds.registry import KINDS
from scorer.reading.archives import GZIP_MAGIC
from scorer.reading.files import Source
from scorer.reading.problems import InputError
from scorer.tasks.task_files import stored_task

PACK_FORMAT = "medtask-kit gold pack"
PACK_VERSION = 3
_OPENING = re.compile(rb'\{\s*"format":\s*"%s"' % PACK_FORMAT.encode())


def is_pack(source: Source) -> bool:
    return source.data.startswith(GZIP_MAGIC)


def is_unzipped_pack(data: bytes) -> bool:
    return bool(_OPENING.match(data))


def pack_bytes(gold: Gold[Any]) -> bytes:
    return _pack(gold, np.ones(len(gold.ids), bool), gold.warnings)


def partial_pack_bytes(gold: AnyGold, kept: Mask) -> bytes:
    """The other items are Ignored, and keep only what a submission is checked against."""
    # Warnings follow from the answers of all items.
    return _pack(gold, kept, [])


def _pack(gold: AnyGold, kept: Mask, warnings: list[str]) -> bytes:
    stored = {
        "format": PACK_FORMAT,
        "version": PACK_VERSION,
        "task": gold.task.to_dict(),
        "groups": {
            dimension: {name: np.flatnonzero(rows & kept).tolist() for name, rows in groups.items()}
            for dimension, groups in gold.groups.items()
        },
        "warnings": warnings,
        "ids": gold.ids,
        "patients": np.where(kept, gold.patients, gold.ids).tolist(),
        "usage": np.where(kept, gold.usage, IGNORED).tolist(),
        "released": None if gold.released_rows is None else gold.inputs.stored(),
        **KINDS[gold.task.kind].pack(gold, kept),
    }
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
    task, ids = stored_task(stored["task"]), stored["ids"]
    groups = {
        dimension: {name: np.isin(np.arange(len(ids)), rows) for name, rows in named.items()}
        for dimension, named in stored["groups"].items()
    }
    cohort = Cohort(stored.get("patients"), stored.get("usage"), groups, stored["warnings"])
    kind = KINDS[task.kind]
    gold: AnyGold = kind.unpack(task, stored, cohort)
    if released := stored.get("released"):
        gold.release(kind.unpack_inputs(task, released), "the released inputs")
    return gold
