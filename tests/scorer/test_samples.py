"""A sample submission is valid, and tells nothing of the gold."""

import pytest

from scorer import load_gold
from scorer.kinds.records.submission import RecordInputs
from scorer.kinds.records.task import RecordTask
from scorer.reading.files import Source, write_file
from scorer.tasks.packs import pack_bytes, read_pack
from tests.scorer.test_background import IDS, TASKS, Files


@pytest.mark.parametrize("name", TASKS)
def test_the_sample_covers_the_inputs_whatever_is_scored_and_in_whatever_order(tmp_path, name):
    files = Files(tmp_path, name)
    golds = [files.gold(IDS[:3]), files.gold(IDS[5:]), files.gold(IDS[::-1], released=False)]
    (data,) = {gold.inputs.sample().data for gold in golds}
    assert all(each.encode() in data for each in IDS) and b"Rash" not in data
    assert golds[0].inputs.read(golds[0].inputs.sample(), strict=True).warnings == []


@pytest.mark.parametrize("name", ["spans", "records"])
def test_a_split_that_teams_may_not_know_stays_out_of_the_sample(tmp_path, name):
    files = Files(tmp_path, name)
    files.gold(IDS)
    write_file(tmp_path / "split.txt", "\n".join(IDS[:3]))
    notes = {"raw_text_dir": files.inputs} if files.has_notes else {}
    gold = load_gold(tmp_path / "gold", task=files.task, split_file=tmp_path / "split.txt", **notes)
    inputs = read_pack(Source("pack", pack_bytes(gold))).inputs
    assert [each for each in IDS if each.encode() in inputs.sample().data] == inputs.ids[:1]
    assert "No entry for 2 of 3" in inputs.read(inputs.sample(), strict=True).warnings[0]


def test_a_records_sample_follows_each_fields_rule():
    fields, rules = ("type", "offsets", "start", "code"), {"type": {"only": ["Drug"]}}
    task = RecordTask("t", "records", "T", {}, id_column="file", fields=fields, field=rules)
    inputs = RecordInputs(task, ["a1"], has_split=False)
    assert inputs.sample().data == b"file,type,offsets,start,code\na1,Drug,0 5,0,example\n"
    assert len(inputs.read(inputs.sample(), strict=True).items["a1"]) == 1
