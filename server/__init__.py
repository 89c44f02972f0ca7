"""The leaderboard. Its interface is the `leaderboard` command and its routes; no Python name is public."""

__all__: list[str] = []
