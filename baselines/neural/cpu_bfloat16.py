"""A faster training step for a CPU in bfloat16, where attention and dropout rival the matrix products."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

_LEVELS = 2**16


@contextmanager
def fast_step() -> Iterator[None]:
    allowed = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    # Despite its name, this also stops attention on a CPU from going back to float32.
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        # Fused attention has a slow backward pass in bfloat16: on short rows, a third of the step.
        with sdpa_kernel(SDPBackend.MATH), _ShortDraws():
            yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(allowed)


class _ShortDraws(TorchDispatchMode):
    """Dropout from 16 random bits a value. PyTorch draws 64, on one thread, in a fifth of the step."""

    def __torch_dispatch__(
        self,
        operation: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if operation is not torch.ops.aten.bernoulli_.float or len(args) != 2 or kwargs:
            return operation(*args, **(kwargs or {}))
        mask, kept = cast(tuple[torch.Tensor, float], args)
        words = torch.empty((mask.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: mask.numel()].view(mask.shape)
        return mask.copy_(draws <= max(1, round(kept * _LEVELS)) - 1 - _LEVELS // 2)
