import csv
import hashlib
import re
import zipfile

import pytest

from tests.server.kit import LABELS, PRIVATE, answers, label_pack


@pytest.fixture
def season(season):
    season.add_task(private=PRIVATE, sites=["north", "south"] * 20)
    first, second = season.team("A"), season.team("فريق")
    season.accepted(first, answers([0, 1, 2, 30]))
    season.accepted(first, answers([0, 30, 31]))
    season.accepted(second, answers([1, 2]), name="../run 2.CSV")
    return season


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_results_hold_every_score_on_every_gold(season):
    """Exports lack nothing."""
    corrected = label_pack(season.root / "new.pack", [1, *LABELS[1:]], PRIVATE, sites=["north", "south"] * 20)
    season.run("gold replace", "triage", "--gold", corrected, "--apply")
    season.publish()
    output = season.root / "results"
    season.run("export", "results", "--output", output)
    assert output.stat().st_mode & 0o077 == 0
    phase = output / "triage/main"
    scorings = rows(phase / "submissions.csv")
    assert [(row["public_score"], row["final_score"], row["final_entry"]) for row in scorings] == [
        *[("0.9", "0.95", "False"), ("1.0", "0.9", "True"), ("0.85", "1.0", "True")],
        *[("0.85", "0.95", "False"), ("0.95", "0.9", "False"), ("0.9", "1.0", "False")],
    ]
    assert len({row["gold_digest"] for row in scorings}) == 2
    final = rows(phase / "final.csv")
    assert [(row["rank"], row["team"], row["score"]) for row in final] == [
        ("1", "فريق", "1.0"),
        ("2", "A", "0.9"),
    ]
    assert float(final[1]["low"]) < 0.9 < float(final[1]["high"])
    assert {row["name"] for row in rows(phase / "breakdown.csv")} == {
        "north",
        "south",
        "home",
        "clinic",
        "ward",
    }
    table = [line for line in (phase / "final.tex").read_text().splitlines() if line.endswith(r"\\")]
    assert [line.count("&") for line in table] == [8, 8, 8]
    assert "already exists" in season.run("export", "results", "--output", output, status=1).output


def test_the_files_come_back_byte_for_byte(season):
    season.run("export", "files", "--output", season.root / "files")
    index = rows(season.root / "files/index.csv")
    assert index[2]["path"] == "triage/main/team-2/entry-3.csv"
    for row in index:
        assert hashlib.sha256((season.root / "files" / row["path"]).read_bytes()).hexdigest() == row["digest"]


def test_the_static_site_needs_no_server(season):
    (season.folder / "pages/home.md").write_text("[Join](/register) [Gone](/pages/gone) [Terms](/terms#top)")
    season.publish()
    site = season.root / "site"
    season.run("export", "site", "--output", site)
    pages = list(site.rglob("*.html"))
    assert {page.name for page in site.glob("entries/*")} == {"2.html", "3.html"}
    for page in pages:
        text = page.read_text("utf-8")
        assert "<form" not in text
        for link in re.findall(r'href="([^"#]+)', text):
            assert not link.startswith(("/", "http")) and (page.parent / link).is_file()
    season.run("export", "site", "--output", season.root / "site.zip")
    assert zipfile.ZipFile(season.root / "site.zip").read("index.html") == (site / "index.html").read_bytes()
