import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baselines.tables.settings import Data
from baselines.tables.sources import read_rows, with_columns
from baselines.tables.splitting import group_keys, hold_out
from baselines.tables.text import clean, normalise_arabic
from scorer import InputError
from scorer.tasks.task_files import load_task
from tests.baselines.labels.helpers import write_table

ABSTRACTS = load_task("abstracts")
QUESTION = "السؤال\n-------\nأشعرُ بألمٍ في المعـــدة منذ ٣ أيام\n\nالجواب\n-------\nراجع إلى الطبيب"


def test_plain_cleaning_keeps_hamza_marks_and_case():
    assert clean(" أَلم\r\n\n Pain ", Data()) == "أَلم Pain"
    assert clean(unicodedata.normalize("NFD", "أ é"), Data()) == "أ é"


def test_arabic_normalisation_and_rules_are_optional():
    both = Data(normalise_arabic=True, drop_rules=True)
    assert clean(QUESTION, both) == "السؤال اشعر بالم في المعده منذ 3 ايام الجواب راجع الي الطبيب"
    assert "-------" in clean(QUESTION, Data())
    assert normalise_arabic("ﻻ ﺃﻟﻢ") == "لا الم"


@given(st.lists(st.tuples(st.sampled_from("abcdefghijkl"), st.integers(0, 3)), min_size=1), st.integers(0, 9))
def test_equal_texts_stay_on_one_side_and_no_label_leaves_training(rows, seed):
    texts, labels = zip(*rows, strict=True)
    held = hold_out(texts, labels, Data(validation_share=0.4, split_seed=seed))
    kept = set(range(len(rows))) - held
    assert not {texts[row] for row in held} & {texts[row] for row in kept}
    assert {labels[row] for row in kept} == set(labels)


def test_the_split_is_stratified_down_to_the_rarest_label():
    labels = [0] * 600 + [1] * 40 + [2] * 7 + [3] * 2 + [4]
    held = hold_out([f"text {row}" for row in range(len(labels))], labels, Data())
    assert Counter(labels[row] for row in held) == {0: 60, 1: 4, 2: 1, 3: 1}


def test_the_plain_split_parts_equal_texts():
    texts, labels = ["Same", "same "] * 10, [0, 1] * 10
    assert not hold_out(group_keys(texts, None, Data()), labels, Data())
    assert len(hold_out(group_keys(texts, None, Data(split="plain")), labels, Data())) == 2


def test_a_folder_gives_the_table_of_the_split(tmp_path):
    write_table(tmp_path / "shared_task_train.csv", [(QUESTION, "x", 0)], ("text", "category", "label"))
    write_table(tmp_path / "shared_task_devtest_no_label.csv", [(7, "نص", "")], ("Id", "text", "Predicted"))
    task = load_task("abjadmed")
    training = read_rows(str(tmp_path), task, "train", labelled=True)
    assert (training.texts, training.labels) == ([QUESTION], [0])
    assert read_rows(str(tmp_path), task, "test", labelled=False).ids == ["7"]
    write_table(tmp_path / "train_2.csv", [])
    with pytest.raises(InputError, match="name the table of train rows"):
        read_rows(str(tmp_path), task, "train", labelled=True)


@pytest.mark.parametrize("source", ["data/train.csv", "tests/absent", "absent.parquet", "a/b/c"])
def test_a_mistyped_path_is_not_looked_up_on_the_hub(source, monkeypatch):
    monkeypatch.delattr("baselines.tables.typed._load_dataset")
    with pytest.raises(InputError, match="cannot be read"):
        read_rows(source, ABSTRACTS, "train", labelled=True)


def test_a_hub_id_goes_to_datasets(monkeypatch):
    import datasets

    rows = datasets.Dataset.from_dict({"condition_label": [5, 1], "medical_abstract": ["a", "b"]})
    splits = {("TimSchopf/medical_abstracts", "train"): rows}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split: splits[name, split])
    assert read_rows("TimSchopf/medical_abstracts", ABSTRACTS, "train", labelled=True).labels == [5, 1]
    with pytest.raises(InputError, match="no test split"):
        read_rows("TimSchopf/medical_abstracts", ABSTRACTS, "test", labelled=False)


def test_columns_are_found_by_type_and_class_labels_by_name(tmp_path):
    from datasets import ClassLabel, Dataset

    rows = Dataset.from_dict({"id": [10, 11], "body": ["a", None], "kind": [0, 1]})
    rows = rows.cast_column("kind", ClassLabel(names=["Cardiovascular diseases", "neoplasms"]))
    rows.to_parquet(tmp_path / "data" / "train-00000-of-00001.parquet")
    for source in (tmp_path, tmp_path / "data" / "train-00000-of-00001.parquet"):
        read = read_rows(str(source), ABSTRACTS, "train", labelled=True)
        assert (read.ids, read.texts, read.labels) == (["10", "11"], ["a", ""], [4, 1])


def test_an_ambiguous_column_must_be_named(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"title": "a", "body": "b", "label": 2}\n')
    with pytest.raises(InputError, match=r"set data\.text_column"):
        read_rows(str(path), ABSTRACTS, "train", labelled=True)
    assert read_rows(str(path), with_columns(ABSTRACTS, "Body"), "train", labelled=True).texts == ["b"]


def test_a_broken_file_is_refused_without_its_text(tmp_path, capfd):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"text": "private words", "label": 2}\n{"text": private words}\n')
    with pytest.raises(InputError, match="cannot be read as a table") as refused:
        read_rows(str(path), ABSTRACTS, "train", labelled=True)
    assert "private" not in str(refused.value) + "".join(capfd.readouterr())


def test_a_class_label_spelt_otherwise_is_refused(tmp_path):
    from datasets import ClassLabel, Dataset

    rows = Dataset.from_dict({"text": ["a", "b"], "label": [1, 2]})
    names = ["neoplasms", "nervous system diseases", "digestive system disease"]
    rows.cast_column("label", ClassLabel(names=names)).to_parquet(tmp_path / "train.parquet")
    with pytest.raises(
        InputError, match=r"classes digestive system disease;.*did you mean digestive system diseases"
    ):
        read_rows(str(tmp_path), ABSTRACTS, "train", labelled=True)


def test_a_typed_file_names_rows_and_takes_no_patient_for_a_label(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"text": "a\\nb\\nc", "label": 2}\n{"text": "", "label": null}\n')
    with pytest.raises(InputError, match="row 2: the label is empty"):
        read_rows(str(path), ABSTRACTS, "train", labelled=True)
    path.write_text('{"text": "a", "patient_id": 2}\n')
    with pytest.raises(InputError, match="no label column"):
        read_rows(str(path), ABSTRACTS, "train", labelled=True)
