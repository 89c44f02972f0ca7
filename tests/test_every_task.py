"""An organiser's own task, of each kind and metric, through every command of the kit."""

import json
import random
import re
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from baselines.cli import main as baselines
from scorer.cli import main as scorer
from scorer.reading.files import write_file
from scorer.reading.tables import table_text
from tests.scorer.test_export import DATES, run_bundle
from tests.server.kit import Season

WORDS = {1: ["fever", "cough", "rash"], 2: ["iron", "zinc", "salt"], 3: ["ward", "clinic", "home"]}
LABELS = 'labels = { 1 = "Sign", 2 = "Drug", 3 = "Place" }\n'
TASKS = {
    "exact": 'kind = "spans"\nmetric = "macro_f1"\nworst_group_weight = 0.3',
    "overlap": 'kind = "spans"\nmetric = "micro_f1"\nmatch = "overlap"\ntyped = false',
    "positive": 'kind = "labels"\nscored_labels = [1]\nid_column = "tweet_id"',
    "topics": 'kind = "multilabel"\nmetric = "samples_f1"\nid_column = "tweet_id"\nworst_group_weight = 0.5',
    "codes": 'kind = "records"\nfields = ["label"]\nclass_field = "label"\nmetric = "map"\n'
    'id_column = "tweet_id"\nworst_group_weight = 0.2\n[field.label]\nsplit = ";"',
}


@dataclass
class Options:
    """A task's files, as each command names them."""

    data: object
    inputs: list
    gold: list
    suffix: str


def run(command, *arguments):
    result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def items(count):
    """Synthetic ids, texts and spans. Some spans are missing or wrong, so that no score is 1."""
    generator = random.Random(count)
    for number in range(count):
        text, spans = "Today", []
        for label in generator.sample(list(WORDS), generator.randint(1, 2)):
            word = generator.choice(WORDS[label])
            start = len(text) + len(" we saw ")
            spans.append(
                (
                    start,
                    start + len(word) + 2 * (generator.random() < 0.1),
                    label if generator.random() < 0.9 else 1,
                )
            )
            text += f" we saw {word} a lot."
        spans = spans[generator.random() < 0.3 and len(spans) > 1 :]
        yield str(10**18 + 1000 * count + number), text, spans


def write_notes(folder):
    for split, count in {"train": 40, "val": 12, "test": 20}.items():
        for name, text, spans in items(count):
            annotations = [
                dict(zip(("start_offset", "end_offset", "category"), span, strict=True)) for span in spans
            ]
            write_file(folder / "data" / f"{name}.json", json.dumps({"annotations": annotations}))
            write_file(folder / "raw_text" / f"{name}.txt", text)
        write_file(folder / "splits" / f"{split}.txt", "\n".join(name for name, *_ in items(count)))
    sites = [(name, "ab"[int(name) % 2]) for count in (40, 12, 20) for name, *_ in items(count)]
    write_file(folder / "stats.csv", table_text(["Id", "group_site"], sites))
    notes = [folder / "raw_text", "--split_file", folder / "splits" / "test.txt"]
    gold = ["--gold_dir", folder / "data", "--stats_csv", folder / "stats.csv", "--raw_text_dir", *notes]
    return Options(folder, ["--input", *notes], gold, "json")


def write_rows(folder, most):
    for split, count in {"train": 80, "test": 20}.items():
        rows = [
            (name, text, ";".join(str(span[2]) for span in spans[:most]), "ab"[int(name) % 2])
            for name, text, spans in items(count)
        ]
        write_file(folder / f"{split}.csv", table_text(["tweet_id", "text", "label", "group_site"], rows))
    return Options(
        folder / "train.csv", ["--input", folder / "test.csv"], ["--gold", folder / "test.csv"], "csv"
    )


@pytest.mark.parametrize("name", TASKS)
def test_everything_works(name, tmp_path, monkeypatch):
    monkeypatch.delenv("MEDTASK_DATABASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)
    write_file("task.toml", f'name = "{name}"\n{"" if name == "codes" else LABELS}{TASKS[name]}\n')
    folder = tmp_path / "corpus"
    files = (
        write_notes(folder) if "spans" in TASKS[name] else write_rows(folder, 1 if name == "positive" else 2)
    )
    task, runs, said = ["--task", "task.toml"], [f"strong.{files.suffix}", f"weak.{files.suffix}"], []
    for output, share in zip(runs, (1, 0.2), strict=True):
        if name == "codes":
            refused = CliRunner().invoke(
                baselines, ["train", "quick", *task, "--data", str(files.data), "--out", "run"]
            )
            assert (refused.exit_code, "there is no reference system" in refused.stderr) == (1, True)
            rows = [(each, f"{spans[0][2] if share == 1 else 1};3") for each, _, spans in items(20)]
            write_file(output, table_text(["tweet_id", "label"], rows))
            continue
        training = ["--data", files.data, "--set", f"train_fraction={share}", "--out", f"run-{share}"]
        said.append(run(baselines, "train", "quick", *task, *training))
        said.append(run(baselines, "predict", f"run-{share}", *files.inputs, "--output", output))
    pack, strong = ["--gold", "gold.pack"], ["--predictions", runs[0]]
    said += [
        run(scorer, "validate", *task, *files.inputs, *strong),
        run(scorer, "evaluate", *task, *files.gold, *strong, "--intervals", "--output", "report.json"),
        run(scorer, "pack", *task, *files.gold, "--output", "gold.pack"),
        run(scorer, "audit", *task, *files.gold),
        run(scorer, "report", *pack, *strong, "--output", "report.html"),
        run(scorer, "compare", *pack, *runs),
    ]
    score = json.loads((tmp_path / "report.json").read_text())["score"]
    assert 0.3 < score < 1

    write_file("terms.md", "Be fair.")
    run(
        scorer,
        "export",
        "codabench",
        *pack,
        "--terms",
        "terms.md",
        *DATES,
        "--allow_notes_upload",
        "--output",
        "bundle.zip",
    )
    done = run_bundle(tmp_path / "bundle.zip", tmp_path / "app", {runs[0]: (tmp_path / runs[0]).read_text()})
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "app/output/scores.json").read_text())["score"] == round(score, 4)

    season = Season(tmp_path)
    season.run("task add", *pack, "--no_private")
    for team, file in zip("AB", runs, strict=True):
        season.accepted(season.team(team), (tmp_path / file).read_bytes(), name=file, task=name)
    assert not re.search("precision|recall", json.dumps(season.board(name)))
    season.run("publish", "--task", name)
    entry = next(each for each in season.board(name)["entries"] if each["team"] == "A")
    assert entry["interval"][0] <= entry["score"] == round(score, 4) <= entry["interval"][1]
    assert {"precision", "recall"} <= {name.removeprefix("macro_") for name in entry["metrics"]}
    for kind in ("results", "site", "overview"):
        season.run("export", kind, "--output", tmp_path / kind)
    season.event.database.close()

    pages = [tmp_path / "report.html", *tmp_path.glob("*/**/*.html"), *tmp_path.glob("*/**/*.tex")]
    said += [path.read_text("utf-8") for path in pages if "app" not in path.relative_to(tmp_path).parts]
    assert len(said) > 15
    assert [found for text in said for found in re.findall(r".{0,40}(?:MedDec|patients).{0,40}", text)] == []
