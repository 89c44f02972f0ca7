"""Uploading to a leaderboard, and downloading its files."""
