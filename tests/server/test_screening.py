"""Files that would give away the gold, and the ordinary ones that do not."""

import gzip
import io
import json
import random
import tarfile
import zipfile
from functools import partial
from pathlib import Path

import pytest

from scorer import load_gold
from scorer.packs import pack_bytes
from server.files.screening import gold_in
from tests.archives import zipped
from tests.server.kit import TASK, Season

EXAMPLE = Path(__file__).parents[2] / "examples/medexact"
LABELS = random.Random(0).choices([0, 1, 2], [6, 2, 1], k=60)
OTHERS = random.Random(1).choices([0, 1, 2], [6, 2, 1], k=60)
stored_zip = partial(zipped, method=zipfile.ZIP_STORED)


def table(header, row, labels=LABELS):
    return "\n".join([header, *(row(*pair) for pair in enumerate(labels))]).encode()


def tarred(name, data):
    buffer, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(data)
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


SOLUTION = table("Id,label", lambda row, label: f"{row},{label}")
GOLD_TABLES = {
    "as it is": SOLUTION,
    "names, no ids": table("text;Expected", lambda row, label: f"one, two {row};{TASK.labels[label]}"),
    "a title, other codes": table("Gold\n\ncase\tanswer", lambda row, label: f"{row:03}\t{label + 1}"),
    "some rows, reversed": b"Id,y\n" + b"\n".join(SOLUTION.splitlines()[:30:-1]),
    "a column for each label": table("Id,a,b", lambda row, label: f"{row},{label == 1},{label == 2}"),
    "before a correction": table("Id,y", lambda row, label: f"{row},{label if row else 2}"),
    "gzipped": gzip.compress(SOLUTION),
    "in a zip in a zip": stored_zip({"readme.txt": b"Hello", "data.zip": stored_zip({"x/y.txt": SOLUTION})}),
    "in a tar": tarred("data/solution.csv", SOLUTION),
}
ORDINARY = {
    "test inputs": table("Id,text", lambda row, _: f'{row},"Some, text {row}"'),
    "training data with the same ids": table("Id,label", lambda row, label: f"{row},{label}", OTHERS),
    "a sample submission": table("Id,Predicted", lambda row, _: f"{row},0"),
    "a damaged zip": stored_zip({"a.csv": b"Id\n1"})[:-10],
    "any bytes": random.Random(0).randbytes(5000),
}


@pytest.fixture(scope="module")
def golds(tmp_path_factory):
    solution = tmp_path_factory.mktemp("gold") / "solution.csv"
    solution.write_bytes(SOLUTION)
    notes = load_gold(EXAMPLE / "data", raw_text_dir=EXAMPLE / "raw_text", tokenizer="plain")
    return {"notes": notes, "triage": load_gold(solution, task=TASK)}


@pytest.mark.parametrize("case", GOLD_TABLES)
def test_the_golds_labels_are_found(golds, case):
    assert "answers of the gold triage" in gold_in(io.BytesIO(GOLD_TABLES[case]), "data", golds)


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_files_pass(golds, case):
    assert gold_in(io.BytesIO(ORDINARY[case]), "data.csv", golds) is None


def test_span_gold_is_found_but_the_notes_pass(golds):
    def found(files):
        return gold_in(io.BytesIO(stored_zip(files)), "data.zip", golds)

    notes = {path.name: path.read_bytes() for path in (EXAMPLE / "raw_text").iterdir()}
    assert found(notes | {"sample.json": b"[]", "weak.json": (EXAMPLE / "weaker.json").read_bytes()}) is None
    assert "named like the annotations" in found(notes | {"data/1_1001_1.json": b"{}"})
    assert found({"renamed.bin": pack_bytes(golds["notes"])}) == "renamed.bin, in data.zip, is a gold pack"
    perfect = [
        {"file_name": name, "predictions": [
            {"start_offset": start, "end_offset": end, "category": category}
            for start, end, category in document.markup.spans
        ]}
        for name, document in golds["notes"].documents.items()
    ]  # fmt: skip
    assert "answers of the gold notes" in found({"run.json": json.dumps(perfect)})


def test_a_pack_or_a_backup_is_added_only_if_confirmed(tmp_path):
    season = Season(tmp_path)
    season.add_task()
    season.run("backup", "--output", tmp_path / "backup.zip")
    for name, finding in [("gold.pack", "a gold pack"), ("backup.zip", "an event's database")]:
        refusal = season.run("file add", tmp_path / name, "--task", "triage", status=1).output
        assert finding in refusal and "--allow_gold" in refusal
    assert "gold.pack" not in season.run("file list").stdout
    season.run("file add", tmp_path / "gold.pack", "--task", "triage", "--allow_gold")
    assert "gold.pack" in season.run("file list").stdout
