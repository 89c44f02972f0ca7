"""The same rows give the same run in any format, and codes stay text from training to scoring."""

import json
import random

import pytest
from click.testing import CliRunner

import baselines
from baselines.cli import main
from scorer import evaluate, load_gold
from scorer.reading.tables import table_text

CODES = ["008", "428.0", "1"]


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def rows_of(seed, kind):
    rng = random.Random(seed)
    for row in range(60):
        codes = rng.sample(CODES, 1 if kind == "labels" else rng.randint(1, 2))
        text = " ".join(["sign" + "abc"[CODES.index(code)] * 4 for code in codes] + [f"w{seed}{row}"])
        label = codes[0] if kind == "labels" else codes
        yield {"Id": f"{seed}-{row}", "text": text, "label": label, "patient_id": 100 * seed + row // 3}


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        cells = [[";".join(x) if isinstance(x, list) else x for x in row.values()] for row in rows]
        path.write_text(table_text([*rows[0]], cells))
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        from datasets import Dataset

        Dataset.from_list(rows).to_parquet(path)


@pytest.mark.parametrize("kind", ["labels", "multilabel"])
@pytest.mark.parametrize("splits", [["train"], ["train", "validation"]])
def test_every_format_gives_the_same_run(tmp_path, kind, splits):
    task = tmp_path / "task.toml"
    task.write_text(f'name = "t"\nkind = "{kind}"\nlabels = {CODES}')
    layouts = {
        "csv": "{}.csv",
        "jsonl": "{}.jsonl",
        "parquet": "{}.parquet",
        "hub": "data/{}-00000-of-00001.parquet",
    }
    digests = set()
    for name, layout in layouts.items():
        for seed, split in enumerate([*splits, "test"]):
            save(tmp_path / name / layout.format(split), [*rows_of(seed, kind)])
        if name != "hub":
            (tmp_path / name / "dev_scores.json").write_text('{"f1": 1}')
        out, answers = tmp_path / f"run-{name}", tmp_path / f"{name}.csv"
        run("train", "quick", "--task", task, "--data", tmp_path / name, "--out", out)
        run("predict", out, "--input", tmp_path / name, "--output", answers)
        # The digest covers the texts, labels, patients and the validation table.
        digests.add((json.loads((out / "run.json").read_text())["data_digest"], answers.read_text()))
    assert len(digests) == 1
    assert evaluate(load_gold(tmp_path / "csv" / "test.csv", task=task), answers).score > 0.9
    assert baselines.load(out).predict(["signaaaa"]) == ["008" if kind == "labels" else ["008"]]


def test_a_tagger_says_how_many_spans_it_joined_and_writes_codes_by_name(tmp_path):
    from scorer.cli import main as scorer

    for number in range(12):
        (tmp_path / f"{number}.txt").write_text(f"Pain in left knee and a rash on day {number}.")
        (tmp_path / f"{number}.ann").write_text("T1\t719.46 0 4;13 17\tPain knee\nT2\t782.1 24 28\trash\n")
    task = tmp_path / "task"
    CliRunner().invoke(scorer, ["convert", "--input", str(tmp_path), "--output", str(task)])
    said = run(
        "train", "quick", "--task", task / "task.toml", "--data", task, "--out", tmp_path / "run"
    ).stderr
    assert "Joined 8 discontinuous training spans" in said
    run("predict", tmp_path / "run", "--input", task / "raw_text", "--output", tmp_path / "run.json")
    gold = load_gold(task / "data", task=task / "task.toml", raw_text_dir=task / "raw_text")
    classes = evaluate(gold, tmp_path / "run.json").scores.classes
    assert {each.name: each.f1 for each in classes} == {"719.46": 0, "782.1": 1}
