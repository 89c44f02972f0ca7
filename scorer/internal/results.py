"""Ranks, tables of results and the overview."""

from scorer.output.tables import Strong, TextTable, csv_bytes
from scorer.overview.runs import SystemRun
from scorer.overview.writing import DISCLOSURE, write_overview
from scorer.stats.board import board_statistics
from scorer.stats.ranks import METHOD, RankSets, explanation, p_value_text, range_text

__all__ = [
    "DISCLOSURE",
    "METHOD",
    "RankSets",
    "Strong",
    "SystemRun",
    "TextTable",
    "board_statistics",
    "csv_bytes",
    "explanation",
    "p_value_text",
    "range_text",
    "write_overview",
]
