"""Running out of memory, reported as a setting to change."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

from scorer.internal.files import InputError

# Only CUDA's error has a class of its own. The CPU's and Apple's are plain RuntimeErrors.
_EXHAUSTED = re.compile("out of memory|can't allocate memory|not enough memory")


@contextmanager
def memory_advice() -> Iterator[None]:
    # An earlier run's network stays on the device until its reference cycles are collected.
    gc.collect()
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _EXHAUSTED.search(str(error)):
            raise
        raise InputError(
            "out of memory. For a neural recipe, lower training.batch_size and raise training.accumulation "
            "to match, or set training.gradient_checkpointing=true or training.lora_rank=8. "
            "For any recipe, a lower train_fraction helps"
        ) from None
