"""Nothing is written onto an input, and a killed writer leaves nothing for good."""

import os
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from scorer import InputError
from scorer.cli.shared import kit_group
from scorer.reading.files import new_folder, replacing, write_file
from scorer.reading.protection import protect

TASK = 'name = "t"\nkind = "labels"\nlabels = "labels.csv"\n'


@pytest.fixture
def pack(write, scorer, tmp_path):
    write("labels.csv", "label,name\n0,no\n1,yes\n")
    options = ["--task", write("task.toml", TASK), "--gold", write("gold.csv", "Id,label\n0,0\n1,1\n")]
    return lambda output, status=0: scorer("pack", *options, "--output", output, status=status)


@pytest.mark.parametrize("name", ["labels.csv", "task.toml", "gold.csv"])
@pytest.mark.parametrize("way", ["path", "symlink", "hard link", "linked folder"])
def test_no_input_is_overwritten(pack, tmp_path, name, way):
    target, output = tmp_path / name, tmp_path / "out"
    before = target.read_bytes()
    if way == "path":
        output = tmp_path / ".." / tmp_path.name / name
    elif way == "linked folder":
        output.symlink_to(tmp_path)
        output /= name
    else:
        (os.symlink if way == "symlink" else os.link)(target, output)
    assert "one of the inputs" in pack(output, status=2).stderr
    assert target.read_bytes() == output.read_bytes() == before


def test_an_earlier_output_is_replaced(pack, write):
    output = write("out.pack", "old")
    pack(output)
    assert output.read_bytes() != b"old"


def test_gold_outside_the_split_is_an_input_too(notes, scorer):
    options = [*notes.options, "--split_file", notes.write("split.txt", "1_10_1\n")]
    result = scorer("pack", *options, "--output", notes.root / "data" / "2_20_2.json", status=2)
    assert "one of the inputs" in result.stderr


@pytest.fixture
def nested(tmp_path):
    @kit_group
    def root():
        pass

    @root.group()
    def event():
        pass

    @event.command()
    @click.option("--output", metavar="FILE")
    @click.option("--input", "--from_file", metavar="FILE")
    @click.option("--tag", multiple=True)
    def save(output, input, tag):
        for name in ("pages", "event.db-wal"):
            protect(tmp_path / name, "one of the event's own files")

    return lambda *arguments: CliRunner().invoke(root, ["event", "save", *map(str, arguments)])


def test_a_command_can_protect_folders_and_files_yet_to_be_made(nested, write, tmp_path):
    os.link(write("pages/more/home.md", "x"), tmp_path / "link")
    for name in ("pages/new.md", "event.db-wal", "link"):
        assert "the event's own files" in nested("--output", tmp_path / name).stderr
    assert nested("--output", tmp_path / "backup.zip").exit_code == 0


def test_an_input_is_named_once_and_a_setting_may_be_overridden(nested):
    result = nested("--output", "out", "--input", "a", "--from-file=b")
    assert (result.exit_code, "--input takes one value" in result.stderr) == (2, True)
    assert nested("--tag", "a", "--tag", "x" * 5000, "--output", "a", "--output", "b").exit_code == 0


WRITER = """
import sys
from scorer.reading.files import new_folder, replacing
with replacing("file.zip") as file, new_folder("new") as new, new_folder("empty") as empty:
    for path in (file, new / "note", empty / "note"):
        path.write_text("Zyxorin")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_writer_is_cleared_by_the_retry_and_a_live_one_is_not(tmp_path, pytestconfig):
    def copies():
        return sum(path.is_file() and path.read_text() == "Zyxorin" for path in tmp_path.rglob("*"))

    (tmp_path / "empty").mkdir()
    (tmp_path / ".download.part").touch()
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=tmp_path, env=environment, **pipes) as writer:
        writer.stdout.readline()
        write_file(tmp_path / "file.zip", "mine")
        with pytest.raises(InputError, match="not empty"), new_folder(tmp_path / "empty"):
            pass
        assert copies() == 3
        writer.kill()
    with new_folder(tmp_path / "empty") as scratch:
        (scratch / "made").touch()
    assert {path.name for path in tmp_path.rglob("*")} == {".download.part", "empty", "file.zip", "made"}


def test_two_writers_in_one_process_leave_each_other_alone(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write_text("first")
        write_file(tmp_path / "a", "second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]
