"""Walks every route and export as each kind of viewer, in each state of a phase."""

import io
import itertools
import json
import re
import zipfile

import pytest

from scorer import evaluate, load_gold
from scorer.cli import main as scorer
from server.demo.corpora import write_notes
from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers, label_pack

OUTSIDERS = ("visitor", "owner", "rival")
SITES = ["islet"] * 2 + ["north", "south"] * 19


def walk(season, token, task, entries):
    """The status and body of every GET route, with archives unpacked."""
    browser = season.browser(token)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    choices = {
        "task": [task],
        "phase": ["main"],
        "number": range(1, entries + 2),
        "name": ["none"],
        "part": ["final", "public"],
        "table": ["groups", "classes"],
        "filename": ["site.css"],
    }
    seen = {}
    for rule in season.app.url_map.iter_rules():
        if "GET" not in rule.methods:
            continue
        kinds = {"kind": ["results", "site", "files"] if "exports" in rule.rule else ["csv", "tex"]}
        names = sorted(rule.arguments)
        for values in itertools.product(*((choices | kinds)[name] for name in names)):
            path = rule.build(dict(zip(names, values, strict=True)))[1]
            for query in ("", "?part=public", "?part=final") if path.endswith("/leaderboard") else ("",):
                response = browser.get(path + query, headers=headers, buffered=True)
                assert response.status_code < 500
                body = response.data
                if response.mimetype == "application/zip":
                    archive = zipfile.ZipFile(io.BytesIO(body))
                    body = b"".join(archive.read(name) for name in sorted(archive.namelist()))
                seen[path + query] = (
                    response.status_code,
                    re.sub(r'"(csrf_token|form_key)" value="[^"]+"', "", body.decode()),
                )
    return seen


def public_surface(season, tokens, task, entries):
    """All that is not for organisers alone: the site export is, in the end, for everyone."""
    walks = {role: walk(season, tokens[role], task, entries) for role in tokens}
    for role in OUTSIDERS:
        assert {status for path, (status, _) in walks[role].items() if path.startswith("/organiser")} <= {
            401,
            403,
        }
    private = {
        path: walks["organiser"].pop(path)[1]
        for path in list(walks["organiser"])
        if path.startswith("/organiser") and not path.endswith("site.zip")
    }
    return walks, private


def cast(season):
    owner = season.run("team add", "Owner", "--contact", "contact@canary.example").stdout.split()[-1]
    return {
        "visitor": None,
        "owner": owner,
        "rival": season.team("Rival"),
        "organiser": season.organiser_token,
    }


@pytest.mark.parametrize("blind", [False, True], ids=["live", "blind"])
def test_hidden_gold_changes_nothing_that_outsiders_see(new_season, clock, blind):
    """Two events differ only in hidden gold, so any difference between their pages is a leak."""
    hidden = range(40) if blind else PRIVATE
    start, observed = clock.now, []
    for labels in (LABELS, [(label + (row in hidden)) % 3 for row, label in enumerate(LABELS)]):
        clock.now, season = start, new_season()
        options = ["--opens", "2030-03-02 00:00 UTC", "--closes", DEADLINE, *["--blind"] * blind]
        season.add_task(*options, labels=labels, private=PRIVATE, sites=SITES)
        tokens = cast(season)
        states = {"upcoming": public_surface(season, tokens, "triage", 0)[0]}
        clock.advance(days=1)
        files = [
            ("owner", [0]),
            ("owner", range(3, 38)),
            ("rival", range(30)),
            ("rival", [5]),
            ("owner", [0]),
        ]
        states["receipts"] = [season.upload(tokens[role], answers(wrong)).json for role, wrong in files]
        season.run("baseline", 4)
        states["open"] = public_surface(season, tokens, "triage", 4)[0]
        preview = label_pack(season.root / "new.pack", labels[::-1], PRIVATE, sites=SITES)
        season.run("gold replace", "triage", "--gold", preview)
        clock.advance(days=30)
        season.publish()
        published = season.ranks()
        season.publish("--undo")
        states["closed"] = public_surface(season, tokens, "triage", 4)[0]
        observed.append((states, published))
    (first, first_results), (second, second_results) = observed
    assert first == second
    assert first_results != second_results


@pytest.mark.parametrize("blind", [False, True], ids=["live", "blind"])
def test_no_note_file_contact_or_hidden_score_is_where_it_should_not_be(season, clock, blind):
    corpus = write_notes(season.root / "notes", {"test": 12}, sentences=8)
    for note in (season.root / "notes/raw_text").iterdir():
        note.write_text(note.read_text() + " notecanary")
    pack, split = season.root / "notes.pack", season.root / "private.txt"
    scorer(["pack", *corpus.gold_options, "--output", str(pack)], standalone_mode=False)
    gold = load_gold(pack)
    split.write_text("\n".join(gold.ids[6:]))
    season.run(
        "task add", "--gold", pack, "--private_file", split, "--closes", DEADLINE, *["--blind"] * blind
    )
    tokens = cast(season)
    records = [
        {"file_name": name, "note": "filecanary", "predictions": [
            {"start_offset": start, "end_offset": end, "category": category}
            for start, end, category in document.markup.spans[number % 4 + 1 :]
        ]}
        for number, (name, document) in enumerate(gold.documents.items())
    ]  # fmt: skip
    season.accepted(tokens["owner"], json.dumps(records).encode(), name="namecanary.json", task="medexact")
    season.accepted(tokens["owner"], b"[]", task="medexact", system="systemcanary")
    season.browser(tokens["owner"]).post("/entries/1/final")
    text_as_offset = {"start_offset": "notecanary", "end_offset": 5, "category": "notecanary"}
    refused = season.upload(
        tokens["owner"],
        json.dumps([records[0] | {"predictions": [text_as_offset]}]).encode(),
        task="medexact",
    )
    assert refused.status_code == 422 and "notecanary" not in refused.text

    def score(ids):
        (season.root / "part.txt").write_text("\n".join(ids))
        notes = season.root / "notes"
        options = {"raw_text_dir": notes / "raw_text", "stats_csv": notes / "stats.csv", "task": corpus.task}
        part = load_gold(notes / "data", split_file=season.root / "part.txt", **options)
        return f"{evaluate(part, records).to_dict()['score']:.4f}".rstrip("0")

    public, private = score(gold.ids[:6]), score(gold.ids[6:])
    for state in ("open", "closed", "published"):
        if state == "closed":
            clock.advance(days=30)
        if state == "published":
            season.run("publish", "--task", "medexact")
        walks, organisers_only = public_surface(season, tokens, "medexact", 2)
        for role, pages in walks.items():
            text = "".join(body for _, body in pages.values())
            assert (private in text) == (state == "published")
            assert (public in text) == (state == "published" or not blind)
            for own in ("filecanary", "namecanary", "systemcanary"):
                assert (own in text) == (role == "owner")
            assert not re.search(r"notecanary|@canary|span_recall|(team|organiser)_[0-9a-f]{40}", text)
            assert ("start_offset" in text) == (role == "owner")
        text = "".join(organisers_only.values())
        assert private in text and "filecanary" in text and "@canary" in text
        assert "notecanary" not in text and "SYNTHETIC DISCHARGE" not in text


def test_team_names_stay_text_everywhere(season):
    season.add_task()
    names = ["<script>", "=1+1", "a&b_%", '" data-team="1', "[red]{x}\\", "فريق ابن سينا"]
    tokens = [season.team(name) for name in names]
    for name, token in zip(names, tokens, strict=True):
        season.accepted(token, answers(), name=name.strip('"\\'), system=name, description=name)
    season.publish()
    assert [entry["team"] for entry in season.board()["entries"]] == names
    assert all(name in season.run("team list").stdout for name in names)
    for token in (tokens[0], season.organiser_token):
        for path, (_, body) in walk(season, token, "triage", len(names)).items():
            if not path.startswith("/api") and "." not in path:
                assert "<script>" not in body and "a&b" not in body
    page = season.client.get("/tasks/triage").text
    assert "<bdi>&lt;script&gt;</bdi>" in page and "<bdi>فريق ابن سينا</bdi>" in page
    latex = season.client.get("/tasks/triage/main/results.tex").text
    assert r"a\&b\_\%" in latex and r"{[}red{]}\{x\}\textbackslash{}" in latex
    organiser = season.browser(season.organiser_token)
    for kind in ("results", "site", "files"):
        archive = zipfile.ZipFile(
            io.BytesIO(organiser.get(f"/organiser/exports/{kind}.zip", buffered=True).data)
        )
        for name in archive.namelist():
            assert re.fullmatch(r"[\w./-]+", name, re.ASCII)
            text = archive.read(name).decode()
            assert not (name.endswith(".html") and "<script>" in text)
            assert not (name.endswith(".csv") and re.search(r'(^|,)"?=', text, re.MULTILINE))
