"""The reference systems. Their public surface is the `baselines` command and `load`; the rest is private."""

from baselines.api import load

__all__ = ["load"]
