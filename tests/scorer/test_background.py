"""A test set that is hidden among background documents, for every kind. All of it is synthetic."""

import io
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer import InputError, evaluate, load_gold
from scorer.kinds.registry import KINDS
from scorer.reading.files import Source, write_file
from scorer.reading.tables import table_text
from scorer.tasks.packs import pack_bytes, read_pack
from scorer.tasks.screening import screen
from scorer.tasks.task_files import load_task
from tests.scorer.test_span_inputs import refusal

IDS = [f"doc{number}" for number in (7, 3, 11, 5, 2, 13, 17, 19, 23, 29)]
TEXTS = {name: f"Rash and cough in {name}." for name in IDS}
LABELS = 'labels = ["a", "b"]\n'
TASKS = {
    "spans": f'kind = "spans"\nmetric = "micro_f1"\n{LABELS}',
    "medexact": f'kind = "spans"\nmetric = "medexact"\ntokenizer = "plain"\n{LABELS}',
    "labels": f'kind = "labels"\n{LABELS}',
    "multilabel": f'kind = "multilabel"\n{LABELS}',
    "records": 'kind = "records"\nfields = ["label"]\nmetric = "map"\ncutoff = 1\n',
}


class Files:
    def __init__(self, folder, name):
        self.folder, self.task = folder, folder / "task.toml"
        write_file(self.task, f'name = "t"\n{TASKS[name]}')
        self.has_notes = "spans" in TASKS[name]
        self.inputs = folder / ("notes" if self.has_notes else "inputs.csv")
        write_file(folder / "inputs.csv", table_text(["Id", "text"], TEXTS.items()))
        for each, text in TEXTS.items():
            write_file(folder / "notes" / f"{each}.txt", text)

    def text(self, rows, id_key="file_name", key="predictions"):
        """From each row's id, label, and the end of its span."""
        if not self.has_notes:
            return table_text(["Id", "label"], [row[:2] for row in rows])
        spans = [
            (name, [{"start_offset": 0, "end_offset": end, "category": label}]) for name, label, end in rows
        ]
        return json.dumps([{id_key: name, key: own} for name, own in spans])

    def gold(self, scored, released=True):
        rows = [(name, "ab"[len(name) % 2], 4) for name in scored]
        write_file(self.folder / "gold", self.text(rows, "discharge_summary_id", "annotations"))
        notes = {"raw_text_dir": self.inputs} if self.has_notes else {}
        gold = load_gold(self.folder / "gold", task=self.task, inputs=released and self.inputs, **notes)
        return read_pack(Source("pack", pack_bytes(gold)))


@pytest.fixture(scope="module", params=TASKS)
def files(request, tmp_path_factory):
    return Files(tmp_path_factory.mktemp("background"), request.param)


def test_every_kind_is_covered():
    assert KINDS.keys() <= TASKS.keys()


def messages(inputs, data):
    try:
        return "accepted", inputs.read(Source("run", data.encode()), strict=True).warnings
    except InputError as error:
        return "refused", error.problems


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_no_message_depends_on_which_items_are_scored(files, seed):
    rng = random.Random(seed)
    names = rng.sample(IDS, rng.choice([10, 10, 9, 3, 1])) + rng.choice(
        [[], [], ["doc4"], ["DOC7", "x1"], IDS[:1]]
    )
    faulty = rng.choice([0, 0, 0.2])
    rows = [
        (name, "c" if rng.random() < faulty else "a", 99 if rng.random() < faulty else 3) for name in names
    ]
    golds = [files.gold(rng.sample(IDS, rng.randint(1, 9))) for _ in range(2)]
    task = load_task(files.task)
    validated = KINDS[task.kind].read_inputs(task, files.inputs, None)
    one, other, offline = (
        messages(each, files.text(rows)) for each in (golds[0].inputs, golds[1].inputs, validated)
    )
    assert one == other == offline


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_background_changes_no_figure(files, seed):
    rng = random.Random(seed)
    scored, rows = rng.sample(IDS, 4), [(name, rng.choice("ab"), 4) for name in rng.sample(IDS, 10)]
    write_file(files.folder / "all", files.text(rows))
    write_file(files.folder / "scored", files.text([row for row in rows if row[0] in scored]))
    hidden = evaluate(files.gold(scored), files.folder / "all").to_dict()
    assert hidden == evaluate(files.gold(scored, released=False), files.folder / "scored").to_dict()


def test_the_commands(files, scorer, tmp_path):
    files.gold(IDS[:4])
    gold = [
        "--task",
        files.task,
        "--gold",
        files.folder / "gold",
        *["--raw_text_dir", files.inputs] * files.has_notes,
    ]
    assert "add --input" in scorer("pack", *gold, "--output", tmp_path / "a.pack").stdout
    said = scorer("pack", *gold, "--input", files.inputs, "--output", tmp_path / "a.pack").stdout
    assert "Packed 4 items, among 10 released" in said
    write_file(tmp_path / "run", files.text([(name, "a", 4) for name in IDS]))
    packed = ["--gold", tmp_path / "a.pack"]
    scorer("report", *packed, "--predictions", tmp_path / "run", "--output", tmp_path / "a.html")
    assert "4 " + load_gold(tmp_path / "a.pack").item in (tmp_path / "a.html").read_text("utf-8")
    assert "doc29" not in scorer("audit", *gold, "--input", files.inputs).stdout


def test_a_list_of_the_scored_ids_is_not_released_unawares(files):
    golds = {"test": files.gold(IDS[:4])}
    found = [[*screen(io.BytesIO(",x\n".join(ids).encode()), "ids.txt", golds)] for ids in (IDS[:4], IDS)]
    assert [len(each) for each in found] == [1, 0] and "lists the items that" in found[0][0].text


def test_inputs_that_are_not_the_golds_are_refused(notes):
    notes.write("released/1_10_1.txt", "Zyxorin")
    assert "lacks 1 id of the gold (2_20_2)" in refusal(lambda: notes.load(inputs=notes.root / "released"))
    notes.write("released/2_20_2.txt", "Zyxorin")
    assert "is not the gold's" in refusal(lambda: notes.load(inputs=notes.root / "released"))


@pytest.mark.parametrize("kind", ["labels", "multilabel"])
def test_gold_without_ids_cannot_be_found_among_other_rows(write, kind):
    task, gold = write("task.toml", f'name = "t"\n{TASKS[kind]}'), write("gold.csv", "text,label\nfever,a\n")
    inputs = write("inputs.csv", "text\nrash\nfever\n")
    assert "give both an Id column" in refusal(lambda: load_gold(gold, task=task, inputs=inputs))


def test_kaggle_gets_background_rows_as_ignored(tmp_path):
    solution, sample = KINDS["labels"].kaggle_files(Files(tmp_path, "labels").gold(IDS[1:3]))
    assert solution.splitlines()[1:4] == ["doc7,1,Ignored", "doc3,1,Public", "doc11,2,Public"]
    assert len(sample.splitlines()) == 11
