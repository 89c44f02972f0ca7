"""The `prediction` settings that every neural system has. Reading them needs no torch."""

from typing import Literal

from baselines.settings import Settings


class Runtime(Settings):
    # Eight-bit linear layers, on a CPU only. With "auto", tuning turns them on if validation finds them safe.
    int8: bool | Literal["auto"] = False
    # The type in which the encoder predicts. The half types are for a GPU: most CPUs are slower in them.
    precision: Literal["fp32", "fp16", "bf16"] = "fp32"
