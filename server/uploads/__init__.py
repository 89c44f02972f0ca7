"""Accepting uploads: quotas, deadlines and each team's history."""
