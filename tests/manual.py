"""The manual's code blocks, run as a reader would run them, and the synthetic files that they name."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from baselines.cli import main as baselines
from benchmarks.server_process import served
from scorer.cli import main as scorer
from scorer.reading.files import write_file
from scorer.reading.tables import table_text
from server.cli import main as leaderboard
from server.demo.corpora import write_notes
from tests.server.kit import Season

ROOT = Path(__file__).parents[1]
PROGRAMS = {"scorer": scorer, "leaderboard": leaderboard, "baselines": baselines}
EXAMPLE_GOLD = (
    "--gold_dir examples/medexact/data --raw_text_dir examples/medexact/raw_text "
    "--stats_csv examples/medexact/stats.csv --tokenizer plain"
)


@dataclass
class Block:
    language: str
    code: str

    @property
    def lines(self):
        return [line for line in self.code.replace("\\\n", " ").splitlines() if line.strip()]

    @property
    def file_name(self):
        """A block that begins with a comment such as `# task.toml` is a file that the reader saves."""
        named = re.match(r"# ([\w./-]+\.(py|toml))\n", self.code)
        return named and named[1]


def blocks(page):
    fences = re.findall(r"^ *```(.*?)\n(.*?)^ *```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [Block(language, textwrap.dedent(code)) for language, code in fences]


def run_command(line):
    """Runs one of the kit's commands in this process, which saves a second or more of imports."""
    program, *arguments = shlex.split(line, comments=True)
    if (program, arguments[0]) == ("leaderboard", "serve"):
        with served(Path(arguments[1]), *arguments[2:]):
            return ""
    result = CliRunner().invoke(PROGRAMS[program], arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


def run_process(*command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    return done.stdout


def follow(page_blocks):
    """Runs the blocks in order, in the working directory. An `output` block shows lines of the last run."""
    for block in page_blocks:
        if block.file_name:
            write_file(block.file_name, block.code)
    printed = ""
    for block in page_blocks:
        if block.language == "sh":
            if all(
                line.split()[0] in PROGRAMS and not re.search(r"[$*|&;<>`]", line) for line in block.lines
            ):
                printed = "".join(map(run_command, block.lines))
            else:
                printed = run_process("bash", "-e", "-o", "pipefail", "-c", block.code)
        elif block.language == "python" and not block.file_name:
            printed = run_process(sys.executable, "-c", block.code)
        elif block.language == "output":
            assert [line for line in block.lines if line not in [*printed.splitlines(), "..."]] == []


@contextmanager
def files_for(page, monkeypatch):
    """Fills the working directory with the checkout's examples and whatever else the page assumes."""
    shutil.copytree(ROOT / "examples", "examples")
    for write in ASSUMED.get(page.name, ()):
        write()
    if page.name != "participating.md":
        yield
        return
    # That page's reader has registered with a running event.
    with served(Path("my-event")) as server:
        monkeypatch.setenv("MEDTASK_SERVER", server.url)
        monkeypatch.setenv(
            "MEDTASK_TOKEN", run_command("leaderboard team token my-event 'Team A'").split()[-1]
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield


def environment():
    """The tests' own environment is active already."""
    write_file(".venv/bin/activate", "")


def corrected_pack():
    run_command(
        f"scorer pack {EXAMPLE_GOLD} --split_file examples/medexact/splits/val.txt --output corrected.pack"
    )


def entries():
    parts = [(f"{note}_{1000 + note}_{note}", "Private" if note > 2 else "Public") for note in range(1, 7)]
    write_file("parts.csv", table_text(["Id", "Usage"], parts))
    gold = EXAMPLE_GOLD.replace("examples/medexact/stats.csv", "parts.csv")
    run_command(f"scorer pack {gold} --output test.pack")
    Path("entries").mkdir()
    for name in ("predictions", "weaker"):
        shutil.make_archive(f"entries/{name}", "zip", "examples/medexact", f"{name}.json")


def event():
    run_command(f"scorer pack {EXAMPLE_GOLD} --output test.pack")
    run_command("leaderboard init my-event")
    run_command("leaderboard task add my-event --gold test.pack --phase test --blind")
    run_command("leaderboard team add my-event 'Team A'")
    run_command("leaderboard file add my-event examples/medexact/splits/train.txt --task medexact")


def deadline():
    """It closes the phase before the late deadline that the page grants."""
    rules = Path("my-event/event.toml")
    rules.write_text(rules.read_text("utf-8") + 'closes = "2027-03-14 23:59:59 AoE"\n', "utf-8")


def uploads():
    with Season.opened(Path("my-event")) as season:
        for name in ("predictions", "weaker"):
            data = Path(f"examples/medexact/{name}.json").read_bytes()
            season.accepted(season.team(name), data, name="run.json", task="medexact")


def span_corpus():
    write_notes(Path("my-corpus"), {"train": 12, "val": 4, "test": 4}, sentences=6)


def label_tables():
    words = {1: "tumour growth", 2: "stomach ulcer", 3: "nerve pain", 4: "heart failure", 5: "high fever"}
    write_file("task.toml", 'name = "topics"\nkind = "labels"\nlabels = ["a", "b", "c", "d", "e"]\n')
    for name, ids in {"train": range(100), "test": range(100, 120)}.items():
        rows = [(row, f"Case {row} has {words[row % 5 + 1]}.", row % 5 + 1) for row in ids]
        write_file(f"{name}.csv", table_text(["Id", "text", "label"], rows))


def answers():
    """The page's own example."""
    shown = next(block for block in blocks(ROOT / "docs/aligning.md") if block.language == "json")
    write_file("answers.jsonl", shown.code)


def solution():
    write_file("solution.csv", "Id,label\n1,Home\n2,Ward\n")


def published_corpora():
    """A few synthetic documents, with the names and layouts of each corpus's published files."""
    mention = "T1\tDisease 4 9\tfever\n"
    splits = {"train": range(10, 30), "dev": range(30, 35), "test": range(35, 40)}
    for (split, ids), name in zip(splits.items(), ("train", "develop", "test"), strict=True):
        for each in ids:
            write_file(f"corpus/{split}/brat/{each}.txt", f"Has fever on day {each}.")
            write_file(f"corpus/{split}/brat/{each}.ann", mention)
        articles = (
            f"{each}|t|Has fever\n{each}|a|On day {each}.\n{each}\t4\t9\tfever\tSign\tD1\n" for each in ids
        )
        write_file(f"NCBI{name}set_corpus.txt", "\n".join(articles))
    for each in splits["test"]:
        for folder in ("my-ann-files", "test-set/cantemist-norm"):
            write_file(f"{folder}/{each}.ann", f"{mention}#1\tAnnotatorNotes T1\t8000/6\n")
    for each in range(30, 40):
        write_file(f"released-cases/{each}.txt", f"Has fever on day {each}.")
    topics = "Treatment,Diagnosis,Prevention,Mechanism,Transmission,Epidemic Forecasting,Case Report"
    write_file("goldstandard_label_samples.csv", f"PMID,{topics}\n1,1,0,0,0,0,0,0\n2,0,1,0,0,0,0,1\n")
    write_file("prediction_label_samples.csv", f"PMID,{topics}\n1,0.9,0,0,0,0,0,0\n2,0,0.7,0,0,0,0,0.2\n")
    write_file("pmids.txt", "1\n2\n")
    for name in ("relations.tsv", "run.tsv"):
        write_file(name, "1\tINHIBITOR\tArg1:T1\tArg2:T2\n")
    write_file("test-coding.tsv", "file\tcode\ncase1\t8000/6\n")
    write_file("codes.tsv", "case1\t8010/3\ncase1\t8000/6\n")


# What each page takes its reader to have.
ASSUMED = {
    "README.md": [environment],
    "aligning.md": [answers],
    "baselines.md": [span_corpus, label_tables],
    "classifiers.md": [label_tables],
    "deployment.md": [event],
    "medexact.md": [span_corpus],
    "organising.md": [corrected_pack],
    "own-task.md": [solution, published_corpora],
    "participating.md": [event, label_tables],
    "records.md": [published_corpora],
    "results.md": [event, uploads],
    "scoring.md": [entries],
    "teams.md": [event, deadline],
}
