"""The scoring program of a Codabench bundle. Participants can read all that it prints."""

import json
import sys
from pathlib import Path
from typing import Any

from scorer.core.gold import Gold
from scorer.core.scores import score_rows
from scorer.evaluation import evaluate
from scorer.loading import load_gold
from scorer.reading.files import is_candidate
from scorer.reading.problems import InputError

PACK_NAME = "gold.pack"
DECIMALS = 4


def board_columns(gold: Gold[Any]) -> dict[str, str]:
    return {"score": "Score"} | {metric.name: metric.title for metric in gold.metrics if metric.public}


def score_upload(input_dir: Path, output_dir: Path, part: str) -> None:
    gold = load_gold(input_dir / "ref" / PACK_NAME)
    upload = input_dir / "res"
    suffixes = gold.inputs.suffixes
    files = [
        path for path in upload.rglob("*") if is_candidate(path.relative_to(upload).as_posix(), suffixes)
    ]
    if len(files) != 1 or files[0].is_symlink():
        raise InputError(f"The zip must hold exactly one {' or '.join(suffixes)} file; it has {len(files)}")
    report = evaluate(gold, files[0])
    for warning in report.predictions.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    scores = score_rows(gold, report.counts, None if part == "all" else gold.usage == part.capitalize())
    figures = {"score": scores.score, **scores.metrics}
    shown = {key: round(figures[key], DECIMALS) for key in board_columns(gold)}
    (output_dir / "scores.json").write_text(json.dumps(shown))


if __name__ == "__main__":
    try:
        score_upload(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except InputError as error:
        sys.exit(str(error))
