"""A pack: prepared gold in one file, as gzipped JSON. A span pack holds the notes."""

import gzip
import json
import zlib
from typing import Any

import numpy as np

from scorer.core.gold import Cohort, Gold
from scorer.kinds.registry import KINDS
from scorer.reading.files import GZIP_MAGIC, Source
from scorer.reading.problems import InputError
from scorer.task_files import stored_task

PACK_FORMAT = "medtask-kit gold pack"
PACK_VERSION = 2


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
        "patients": gold.patients,
        "usage": gold.usage.tolist(),
        **KINDS[gold.task.kind].pack(gold),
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
    return KINDS[task.kind].unpack(task, stored, cohort)
