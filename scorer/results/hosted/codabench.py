"""A Codabench competition bundle that carries the scorer with it."""

import json
import shutil
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from scorer.core.gold import PRIVATE, PUBLIC, Gold
from scorer.output.escaping import markdown_text
from scorer.reading.files import StrPath, replacing, write_file
from scorer.reading.problems import InputError
from scorer.reading.scratch import scratch_folder
from scorer.results.hosted.program import DECIMALS, PACK_NAME, board_columns
from scorer.tasks.packs import partial_pack_bytes

IMAGE = "codalab/codalab-legacy:py312"
_IMAGE_PLATFORM = ["--python-version", "3.12", "--platform", "manylinux2014_x86_64", "--only-binary", ":all:"]
_DAILY_UPLOADS = 5


def is_blind(gold: Gold[Any], part: str) -> bool:
    return part != "public" and bool((gold.usage == PRIVATE).any())


def export_codabench(
    gold: Gold[Any], output: StrPath, terms: str, start: datetime, end: datetime, part: str
) -> None:
    # Codabench shows a team its own scores whatever is set to hidden, its API takes uploads to a closed
    # phase, and anyone can read a hidden board. So a bundle has only answers on which teams may see scores.
    blind = is_blind(gold, part)
    shown = np.zeros(len(gold.ids), bool) if blind else gold.usage == PUBLIC
    with replacing(output, private=True) as scratch, scratch_folder(scratch.parent) as bundle:
        # JSON is YAML, and keeps the dates quoted and the title mere text.
        competition = _competition(gold, _phase(start, end), blind)
        write_file(bundle / "competition.yaml", json.dumps(competition, indent=2, ensure_ascii=False))
        write_file(bundle / "terms.md", terms)
        write_file(bundle / "overview.md", _overview(gold))
        shutil.copyfile(Path(__file__).with_name("logo.png"), bundle / "logo.png")
        write_file(bundle / "reference_data" / PACK_NAME, partial_pack_bytes(gold, shown))
        program = bundle / "scoring_program"
        write_file(
            program / "metadata.yaml",
            "command: python3 -m scorer.results.hosted.program /app/input /app/output\n",
        )
        shutil.copytree(
            Path(__file__).parents[2], program / "scorer", ignore=shutil.ignore_patterns("__pycache__")
        )
        for requirement in gold.requirements():
            _install(program, requirement)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sorted(bundle.rglob("*")):
                archive.write(path, path.relative_to(bundle))


def _phase(start: datetime, end: datetime) -> dict[str, object]:
    opens, closes = (moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S") for moment in (start, end))
    return {
        "name": "Evaluation",
        "start": opens,
        "end": closes,
        "tasks": [0],
        "max_submissions_per_day": _DAILY_UPLOADS,
        # Left out, this would be 100. It is as many as the daily limit can allow.
        "max_submissions": _DAILY_UPLOADS * ((end - start).days + 2),
    }


def _competition(gold: Gold[Any], phase: dict[str, object], blind: bool) -> dict[str, object]:
    columns = [
        {"title": title, "key": key, "index": index, "sorting": "desc", "precision": DECIMALS}
        for index, (key, title) in enumerate(board_columns(gold).items())
    ]
    task = {
        "index": 0,
        "name": gold.task.name + (" (format check)" if blind else ""),
        "description": gold.task.title,
        "scoring_program": "scoring_program",
        "reference_data": "reference_data",
    }
    rule = "Force_Last" if blind else "Force_Best"
    return {
        "version": 2,
        "title": gold.task.title,
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": IMAGE,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "tasks": [task],
        "phases": [phase],
        "leaderboards": [
            {
                "title": "Results",
                "key": "results",
                "submission_rule": rule,
                "hidden": blind,
                "columns": columns,
            }
        ],
    }


def _overview(gold: Gold[Any]) -> str:
    written = {markdown_text(str(gold.task.written(label))): name for label, name in gold.task.labels.items()}
    labels = "".join(f"| {label} | {markdown_text(name)} |\n" for label, name in written.items())
    return (
        f"# {markdown_text(gold.task.title)}\n\n{markdown_text(gold.scheme.explanation)}\n\n"
        f"Upload a zip that holds {markdown_text(gold.file_format)}. "
        f"Check it first with medtask-kit's `scorer validate`.\n"
        + (f"\n| Label | Name |\n|--:|:--|\n{labels}" if labels else "")
    )


def _install(program: Path, requirement: str) -> None:
    # NLTK needs `regex`, which is compiled, so the local copy would not run in Codabench's image.
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-compile",
        "--target",
        str(program),
        *_IMAGE_PLATFORM,
    ]
    result = subprocess.run([*command, requirement], capture_output=True, text=True, check=False)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"pip could not fetch {requirement} for the bundle, which must work offline: {reason}"
        )
