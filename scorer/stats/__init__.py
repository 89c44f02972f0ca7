"""Resampling, intervals, comparisons and ranks."""
