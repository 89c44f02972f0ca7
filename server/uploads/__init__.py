"""Accepting uploads: quotas, lanes and each team's history."""
