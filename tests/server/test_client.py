"""`scorer download` and `scorer submit` against a served event."""

import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import update
from werkzeug.serving import make_server

from scorer import load_gold
from scorer.cli import main
from scorer.packs import pack_bytes
from server.store.models import FileChunk, ReleasedFile, Upload
from tests.server.kit import Season

EXAMPLE = Path(__file__).parents[2] / "examples/medexact"
FILES = {"train set.txt": b"notes" * 500_000, "فهرست.txt": b"index"}


@pytest.fixture
def season(tmp_path):
    season = Season(tmp_path)
    season.gold = load_gold(EXAMPLE / "data", raw_text_dir=EXAMPLE / "raw_text", tokenizer="plain")
    (tmp_path / "gold.pack").write_bytes(pack_bytes(season.gold))
    season.run("task add", "--gold", tmp_path / "gold.pack")
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
        season.run("file add", tmp_path / name, "--task", "medexact")
    server = make_server("127.0.0.1", 0, season.app)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    season.environment = {
        "MEDTASK_SERVER": f"http://127.0.0.1:{server.port}",
        "MEDTASK_TOKEN": season.team("A"),
    }
    yield season
    server.shutdown()


def scorer(season, *arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], env=season.environment, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_download_fetches_what_is_missing_and_replaces_nothing_unasked(season):
    folder = season.root / "data"
    assert "train set.txt (2.5 MB" in scorer(season, "download", "--list", "--output", folder)
    assert not folder.exists()
    scorer(season, "download", "--output", folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == FILES
    (folder / "فهرست.txt").write_bytes(b"mine!")
    again = scorer(season, "download", "--output", folder, status=1)
    assert "Already have" in again and "--overwrite" in again
    assert (folder / "فهرست.txt").read_bytes() == b"mine!"
    scorer(season, "download", "فهرست.txt", "--output", folder, "--overwrite")
    assert (folder / "فهرست.txt").read_bytes() == b"index"
    assert "medexact has: train set.txt" in scorer(season, "download", "absent", status=1)
    season.run("team disqualify", "A")
    assert "disqualified" in scorer(season, "download", "--output", folder, status=1)


def test_a_damaged_file_or_a_name_that_is_a_path_is_not_saved(season):
    folder = season.root / "data"
    with season.event.database.write() as session:
        session.execute(update(FileChunk).filter_by(data=b"index").values(data=b"other"))
    assert "wrong SHA-256" in scorer(season, "download", "فهرست.txt", "--output", folder, status=1)
    with season.event.database.write() as session:
        session.execute(update(ReleasedFile).filter_by(name="فهرست.txt").values(name="../outside"))
    assert "not as a leaderboard does" in scorer(season, "download", "--output", folder, status=1)
    assert not any(folder.iterdir())


def test_submitting_a_folder_sends_its_ann_files_and_not_its_notes(season):
    folder = season.root / "run"
    folder.mkdir()
    for name, document in season.gold.documents.items():
        lines = [
            f"T{number}\t{category} {start} {end}\t{' '.join(document.text[start:end].split())}\n"
            for number, (start, end, category) in enumerate(document.markup.spans, 1)
        ]
        (folder / f"{name}.ann").write_text("".join(lines), "utf-8")
        (folder / f"{name}.txt").write_text(document.text, "utf-8")
    receipt = scorer(season, "submit", "--predictions", folder)
    assert "Score: 1.0" in receipt and "Final entry: this upload" in receipt
    assert "Already uploaded" in scorer(season, "submit", "--predictions", folder)
    with season.event.database.read() as session:
        assert b".txt" not in session.get_one(Upload, 1).data
