"""A Codabench competition bundle that carries the scorer with it."""

import json
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scorer.core.gold import Gold
from scorer.hosted.program import DECIMALS, PACK_NAME, board_columns
from scorer.output.escaping import markdown_text
from scorer.packs import pack_bytes
from scorer.reading.files import StrPath, replacing, write_file
from scorer.reading.problems import InputError

IMAGE = "codalab/codalab-legacy:py312"
_IMAGE_PLATFORM = ["--python-version", "3.12", "--platform", "manylinux2014_x86_64", "--only-binary", ":all:"]
_DAILY_UPLOADS = 5


def export_codabench(
    gold: Gold[Any], output: StrPath, terms: str, start: datetime, end: datetime, part: str
) -> None:
    with tempfile.TemporaryDirectory() as folder, replacing(output, private=True) as scratch:
        bundle = Path(folder)
        # JSON is YAML, and keeps the dates quoted and the title mere text.
        write_file(
            bundle / "competition.yaml",
            json.dumps(_competition(gold, start, end), indent=2, ensure_ascii=False),
        )
        write_file(bundle / "terms.md", terms)
        write_file(bundle / "overview.md", _overview(gold))
        write_file(bundle / "logo.png", _plain_logo())
        write_file(bundle / "reference_data" / PACK_NAME, pack_bytes(gold))
        program = bundle / "scoring_program"
        write_file(
            program / "metadata.yaml",
            f"command: python3 -m scorer.hosted.program /app/input /app/output {part}\n",
        )
        shutil.copytree(
            Path(__file__).parents[1], program / "scorer", ignore=shutil.ignore_patterns("__pycache__")
        )
        for requirement in gold.requirements():
            _install(program, requirement)
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sorted(bundle.rglob("*")):
                archive.write(path, path.relative_to(bundle))


def _competition(gold: Gold[Any], start: datetime, end: datetime) -> dict[str, Any]:
    opens, closes = (moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S") for moment in (start, end))
    columns = [
        {"title": title, "key": key, "index": index, "sorting": "desc", "precision": DECIMALS}
        for index, (key, title) in enumerate(board_columns(gold).items())
    ]
    programs = {"scoring_program": "scoring_program", "reference_data": "reference_data"}
    phase = {"name": "Evaluation", "start": opens, "end": closes, "tasks": [0]}
    return {
        "version": 2,
        "title": gold.task.title,
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": IMAGE,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "tasks": [{"index": 0, "name": gold.task.name, "description": gold.task.title, **programs}],
        "phases": [phase | {"max_submissions_per_day": _DAILY_UPLOADS}],
        "leaderboards": [{"title": "Results", "key": "results", "columns": columns}],
    }


def _overview(gold: Gold[Any]) -> str:
    labels = "".join(f"| {label} | {markdown_text(name)} |\n" for label, name in gold.task.labels.items())
    return (
        f"# {markdown_text(gold.task.title)}\n\nUpload a zip that holds {gold.file_format}. "
        f"Check it first with medtask-kit's `scorer validate`.\n\n| Label | Name |\n|--:|:--|\n{labels}"
    )


def _plain_logo(size: int = 128) -> bytes:
    """Codabench requires an image: a teal square, as a PNG."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\x0f\x76\x6e" * size) * size),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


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
