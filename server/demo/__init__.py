"""A filled leaderboard on synthetic data. It reaches the baselines only through their command."""
