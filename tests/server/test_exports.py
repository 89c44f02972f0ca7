import csv
import hashlib
import re
import zipfile

import pytest

from server.teams.accounts import add_team
from server.teams.announcements import announce
from server.uploads.describing import describe
from tests.latex import compile_paper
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
    assert "already exists" in season.run("export", "results", "--output", output, status=1).output


def test_the_files_come_back_byte_for_byte_and_named_by_team(season):
    season.accepted(season.team("../Équipe: CON"), answers())
    season.run("export", "files", "--output", season.root / "files")
    index = rows(season.root / "files/index.csv")
    assert [row["path"].removeprefix("triage/main/") for row in index[1:]] == [
        "a-1/a-entry-2.csv",
        "team-2/entry-3.csv",
        "equipe-con-3/equipe-con-entry-4.csv",
    ]
    for row in index:
        assert hashlib.sha256((season.root / "files" / row["path"]).read_bytes()).hexdigest() == row["digest"]


def test_the_static_site_needs_no_server(season, clock):
    pages = season.folder / "pages"
    (pages / "home.md").write_text(
        "[Join](/register) [Gone](/pages/gone) [Data](train.zip) [Terms](/terms#top) ![Logo](logo.png) "
        "[As a file](terms.md) [Relative](tasks/triage/) [Elsewhere](https://example.org/x)"
    )
    (pages / "logo.png").write_bytes(b"image")
    announce(season.event, "test", "The [results](/tasks/triage) are out, with [slides](/slides.pdf).")
    season.publish()
    site = season.root / "site"
    for printed in (season.run("export", "site", "--output", site), season.run("check")):
        assert re.findall(r"link to (\S+) leads nowhere", printed.output) == [
            *("/pages/gone", "train.zip", "/slides.pdf")
        ]
    assert {page.name for page in site.glob("entries/*")} == {"2.html", "3.html"}
    for page in site.rglob("*.html"):
        text = page.read_text("utf-8")
        assert "<form" not in text and "nothing at this address" not in text
        assert "as of 1 Mar 2030, 12:00 UTC" in text
        for link in re.findall(r'(?:href|src)="(?!https://example.org/x)([^"#?]+)', text):
            assert not link.startswith(("/", "http")) and (page.parent / link).is_file()
    home = (site / "index.html").read_text("utf-8")
    for part in ("<a>Data</a>", '"terms.html">As a file', '"tasks/triage.html">Relative', "are out, with"):
        assert part in home
    assert (site / "images/pages/logo.png").read_bytes() == b"image"
    season.run("export", "site", "--output", season.root / "site.zip")
    assert zipfile.ZipFile(season.root / "site.zip").read("index.html").decode() == home


def test_no_export_takes_the_place_of_a_backup_or_of_the_events_files(season):
    backup, disguised = season.root / "backup.zip", season.root / "database.zip"
    season.run("backup", "--output", backup)
    disguised.symlink_to(season.folder / "event.toml")
    before = backup.read_bytes(), disguised.read_bytes()
    assert "would be lost" in season.run("export", "results", "--output", backup, status=1).output
    season.run("export", "files", "--output", disguised, status=2)
    assert (backup.read_bytes(), disguised.read_bytes()) == before


@pytest.mark.parametrize("new_season", ["sqlite"], indirect=True)
def test_a_long_board_fits_a_two_column_paper(season):
    for number in range(59):
        token = add_team(season.event, "test", f"The {number}th Department of Otorhinolaryngology & Co")
        season.accepted(token, answers(range(20, 20 + number % 20)), system="W" * 60)
    season.publish()
    (season.root / "results.tex").write_bytes(season.client.get("/tasks/triage/main/results.tex").data)
    assert compile_paper(season.root, r"\input{results.tex}").stat().st_size


def test_what_teams_said_and_who_withdrew_reach_the_pages_and_the_exports(season):
    said = {"description": "A forest.", "paper_url": "https://example.org/a?b=c&d", "outside_data": "yes"}
    season.publish()
    describe(season.event, 2, 3, said, None)
    season.run("team withdraw", "A")
    for kind in ("results", "site"):
        season.run("export", kind, "--output", season.root / kind)
    assert [row["status"] for row in rows(season.root / "results/teams.csv")] == ["withdrawn", "approved"]
    last = rows(season.root / "results/triage/main/submissions.csv")[-1]
    assert [last[name] for name in said] == ["A forest.", said["paper_url"], "True"]
    assert [page.name for page in season.root.glob("site/entries/*")] == ["3.html"]
    page = (season.root / "site/entries/3.html").read_text("utf-8")
    assert '<a href="https://example.org/a?b=c&amp;d" rel="nofollow' in page and "Uses outside data" in page


def test_the_overview_has_the_boards_ranking_and_every_run(season):
    season.add_task("--name", "empty", labels=LABELS[::-1])
    season.accepted(season.team("Cheats"), answers())
    season.run("team disqualify", "Cheats")
    token = season.team("Organisers")
    for wrong, system in [(40, ""), (30, "Forest"), (25, "Forest")]:
        season.run("baseline", season.accepted(token, answers(range(wrong)), system=system)["id"])
    describe(season.event, 2, 3, {"code_url": "https://example.org/code", "outside_data": "no"}, None)
    season.publish()
    output = season.root / "overview"
    assert "no note text" in season.run("export", "overview", "--output", output).stderr
    assert re.findall(r'href="(.*?)"', (output / "index.html").read_text("utf-8")) == [
        "triage/main/index.html"
    ]
    page = (output / "triage/main/index.html").read_text("utf-8")
    for said in ("Entry 1", "Entry 2", "(baseline)", "example.org/code", "Uses no outside data"):
        assert said in page
    assert "Cheats" not in page
    placings = rows(output / "triage/main/tables/ranking.csv")
    assert [row["Team"] for row in placings if not row["Rank"]] == [
        "Organisers: Forest (entry 7) (baseline)",
        "Organisers: Forest (entry 6) (baseline)",
        "Organisers (baseline)",
    ]
    ranking = [row for row in placings if row["Rank"]]
    assert [
        (row["Team"], float(row["Accuracy"]), [int(row[f"Rank range: {end}"]) for end in ("from", "to")])
        for row in ranking
    ] == [(entry["team"], entry["score"], entry["rank_range"]) for entry in season.board()["entries"]]
    refused = season.run("export", "overview", "--task", "empty", "--output", season.root / "none", status=1)
    assert "No team has a scored upload" in refused.output and not (season.root / "none").exists()
