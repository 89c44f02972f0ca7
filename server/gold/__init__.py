"""Versions of the gold, private parts, overlap between phases, and scoring."""
