"""A final board's intervals and rank ranges, in the form that a publication stores."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.core.counts import Counts
from scorer.stats.board import board_statistics
from scorer.stats.ranks import METHOD
from server.boards.standings import Board
from server.gold.versions import FINAL, LoadedGold
from server.store.models import Scoring


def counts_of(session: Session, board: Board) -> dict[int, bytes]:
    query = select(Scoring.submission_id, Scoring.counts).filter_by(version_id=board.view.version.id)
    rows = session.execute(query.where(Scoring.submission_id.in_([each.id for each in board.entries])))
    return {number: data for number, data in rows if data}


def resample(
    loaded: LoadedGold, board: Board, counts: dict[int, bytes], earlier: dict[str, Any]
) -> dict[str, Any]:
    teams, baselines = (
        {
            str(each.id): Counts.from_bytes(counts[each.id], loaded.gold.columns)
            for each in board.entries
            if each.baseline == wanted
        }
        for wanted in (False, True)
    )
    found = board_statistics(loaded.gold, teams, baselines, rows=loaded.rows(FINAL))
    entries = {name: asdict(interval) for name, interval in found.intervals.items()}
    for name, expected in found.shuffled_worst_group.items():
        entries[name]["shuffled_worst_group"] = expected
    if earlier.get("basis") == board.basis:
        # Only the ranks' method has changed, and intervals that are already in print must not move.
        entries = {name: {key: earlier["entries"][name][key] for key in entries[name]} for name in entries}
    return {
        "method": METHOD,
        "basis": board.basis,
        "resampling": {"resamples": found.resamples, "seed": found.seed, "level": found.level},
        "entries": entries,
        "ranks": found.ranks.to_json(),
    }
