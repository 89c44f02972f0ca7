"""The scoring program of a Codabench bundle. Participants can read all that it prints."""

import io
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

from scorer.core.gold import Gold
from scorer.core.scores import score_rows
from scorer.reading.files import MAX_BYTES, MEGABYTE, Source
from scorer.reading.problems import InputError
from scorer.tasks.loading import load_gold

PACK_NAME = "gold.pack"
DECIMALS = 4


def board_columns(gold: Gold[Any]) -> dict[str, str]:
    return {"score": "Score"} | {metric.name: metric.title for metric in gold.metrics if metric.public}


def score_upload(input_dir: Path, output_dir: Path) -> None:
    gold = load_gold(input_dir / "ref" / PACK_NAME)
    predictions = gold.inputs.read(_as_uploaded(input_dir / "res"), strict=True)
    for warning in predictions.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if not gold.scored.any():
        print("The file is valid. It shows as 0 here; the organisers score it after the deadline.")
        shown = dict.fromkeys(board_columns(gold), 0.0)
    else:
        scores = score_rows(gold, gold.count(predictions))
        figures = {"score": scores.score, **scores.metrics}
        shown = {key: round(figures[key], DECIMALS) for key in board_columns(gold)}
    (output_dir / "scores.json").write_text(json.dumps(shown))


def _as_uploaded(folder: Path) -> Source:
    """Codabench unpacks the zip. Packed again, it is read as on the kit's own leaderboard."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise InputError(f"The upload is over the limit of {MAX_BYTES // MEGABYTE} MB after unpacking")
    packed = io.BytesIO()
    with zipfile.ZipFile(
        packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
    return Source("upload", packed.getvalue())


if __name__ == "__main__":
    try:
        score_upload(Path(sys.argv[1]), Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
