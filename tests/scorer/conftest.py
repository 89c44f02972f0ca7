import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from scorer import load_gold
from scorer.cli import main
from scorer.kinds.spans.submission import span_records

# Synthetic. "Zyxorin" stands for patient text: no message may ever hold it.
NOTES = {
    "1_10_1": "Aspirin was started. Zyxorin stopped for chest pain on [**2101-3-4**].",
    "2_20_2": "Admitted to the ward.\nCT scan showed a mass; biopsy planned.",
}
GOLD = {
    "1_10_1": [(0, 7, 5), (21, 36, 5), (41, 51, 3)],
    "2_20_2": [(0, 20, 1), (22, 43, 7)],
}
STATS = "SUBJECT_ID,HADM_ID,ROW_ID,ETHNICITY,LANGUAGE,GENDER\n1,10,1,W,ENGL,F\n2,20,2,AA,Non-ENGL,M\n"


@dataclass
class SpanFolder:
    root: Path

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def annotate(self, name, spans, text=None):
        annotations = [
            {"start_offset": start, "end_offset": end, "category": f"Category {category}: x"}
            for start, end, category in spans
        ]
        self.write(f"data/{name}.json", {"discharge_summary_id": name, "annotations": annotations})
        if text is not None:
            self.write(f"raw_text/{name}.txt", text)

    def load(self, **options):
        defaults = {"raw_text_dir": self.root / "raw_text", "stats_csv": self.root / "stats.csv"}
        return load_gold(self.root / "data", tokenizer="plain", **defaults | options)

    def submission(self, spans=GOLD, name="run.json"):
        return self.write(name, span_records(spans))

    @property
    def options(self):
        folders = ["--gold_dir", self.root / "data", "--raw_text_dir", self.root / "raw_text"]
        return [*folders, "--stats_csv", self.root / "stats.csv", "--tokenizer", "plain"]


@pytest.fixture
def notes(tmp_path):
    folder = SpanFolder(tmp_path)
    for name, text in NOTES.items():
        folder.annotate(name, GOLD[name], text)
    folder.write("stats.csv", STATS)
    return folder


@pytest.fixture
def write(tmp_path):
    return SpanFolder(tmp_path).write


@pytest.fixture
def scorer():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
