"""The reference systems. Their public surface is the `baselines` command: every module here is private."""

__all__: list[str] = []
