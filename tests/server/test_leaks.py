"""Walks every route and export as each kind of viewer, in each state of a phase."""

import io
import itertools
import json
import re
import zipfile

import pytest
from sqlalchemy import select

from scorer import evaluate, load_gold
from scorer.cli import main as scorer
from scorer.core.gold import Cohort
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.task import RecordTask
from scorer.tasks.packs import pack_bytes
from server.boards.across import Facet
from server.demo.corpora import write_notes
from server.store.models import Base
from server.teams.accounts import register, sha256
from tests.server.kit import DEADLINE, LABELS, PRIVATE, answers, label_pack

SITES = ["islet"] * 2 + ["north", "south"] * 19
OUT = ("waiting", "withdrawn", "disqualified")
# The subgroups and classes whose own pages are asked for. The islet is too small to be shown.
FACETS = [Facet("north", {}, "site"), Facet("islet", {}, "site"), Facet("home", {}), Facet("codecanary", {})]
SECRETS = r"@canary|reasoncanary|(team|organiser)_[0-9a-f]{40}"


def paths(season, method, task, numbers):
    """Every address of every route. A new kind of argument fails here until it is given values."""
    choices = {
        "task": [task],
        "phase": ["main"],
        "number": numbers,
        "name": ["listcanary.txt", "later.txt", "event.db"],
        "filename": ["site.css"],
        "slug": [facet.slug for facet in FACETS],
    }
    for rule in season.app.url_map.iter_rules():
        if method in rule.methods:
            listed = {
                name: among.split(", ") for among, name in re.findall(r"<any\((.*?)\):(\w+)>", rule.rule)
            }
            names = sorted(rule.arguments)
            for values in itertools.product(*((choices | listed)[name] for name in names)):
                yield rule.build(dict(zip(names, values, strict=True)))[1]


def queries(path, entries):
    if path.endswith(("/compare", "/compare.csv")):
        return ["", *(f"?a={number}&b={number % entries + 1}" for number in range(1, entries + 1))]
    return ["", "?part=public", "?part=final"] if path.endswith("/leaderboard") else [""]


def for_organisers(path):
    """The site export is, in the end, for everyone."""
    return path.startswith("/organiser") and not path.endswith("site.zip")


def walk(season, token, task, entries, wanted=lambda path: True):
    """The status and body of every GET route, with archives unpacked."""
    browser = season.browser(token)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    seen = {}
    for path in filter(wanted, paths(season, "GET", task, range(1, entries + 2))):
        for query in queries(path, entries):
            response = browser.get(path + query, headers=headers, buffered=True)
            assert response.status_code < 500
            body = response.data
            if response.mimetype == "application/zip":
                archive = zipfile.ZipFile(io.BytesIO(body))
                body = b"".join(archive.read(name) for name in sorted(archive.namelist()))
            text = re.sub(r'"(csrf_token|form_key)" value="[^"]+"', "", body.decode(errors="replace"))
            seen[path + query] = response.status_code, text
    return seen


def public_surface(season, tokens, task, entries):
    """By role, all that is not for organisers alone."""
    walks = {
        role: walk(season, token, task, entries) for role, token in tokens.items() if role != "organiser"
    }
    for pages in walks.values():
        assert {status for path, (status, _) in pages.items() if path.startswith("/organiser")} <= {401, 403}
    chair = walk(season, tokens["organiser"], task, entries, lambda path: not for_organisers(path))
    return walks | {"organiser": chair}


def organisers_surface(season, task, entries):
    return text_of(walk(season, season.organiser_token, task, entries, for_organisers))


def text_of(pages):
    return "".join(body for _, body in pages.values())


def cast(season):
    owner = season.run("team add", "Owner", "--contact", "contact@canary.example").stdout.split()[-1]
    return {
        "visitor": None,
        "owner": owner,
        "rival": season.team("Rival"),
        "organiser": season.organiser_token,
    }


def whole_cast(season):
    """Entries 1 to 3 are the owner's, the withdrawn team's and the disqualified team's."""
    tokens = cast(season) | {role: season.team(f"Team {role}canary") for role in OUT[1:]}
    terms = sha256(season.event.rules.text(season.event.rules.terms))
    tokens["waiting"] = register(season.event, "Team waitingcanary", "w@canary.example", "", terms, "here")
    for row, role in enumerate(("owner", *OUT[1:])):
        season.accepted(tokens[role], answers([row, 20 + row], note=f"{role}file"), system=f"{role}system")
    season.run("team withdraw", "Team withdrawncanary", "--reason", "reasoncanary")
    season.run("team disqualify", "Team disqualifiedcanary", "--reason", "reasoncanary")
    return tokens


def release(season, name, content, *options):
    (season.root / name).write_text(content)
    season.run("file add", season.root / name, "--task", "triage", *options)


def test_each_role_sees_what_is_its_own_and_no_more(sqlite_season, clock):
    season = sqlite_season
    season.add_task("--blind", "--closes", DEADLINE, private=PRIVATE, sites=SITES)
    season.add_task("--phase", "later", "--opens", "2031-01-01 00:00 UTC", labels=LABELS[::-1])
    tokens = whole_cast(season)
    release(season, "listcanary.txt", "datacanary")
    release(season, "later.txt", "latercanary", "--phase", "later")
    season.run("team grant", "Owner", "--task", "triage", "--phase", "main", "--uploads", "4321")
    for state in ("open", "published"):
        if state == "published":
            clock.advance(days=20)
            season.publish("--phase", "main")
        for role, pages in public_surface(season, tokens, "triage", 3).items():
            text, where = text_of(pages), (state, role)
            assert not re.search(f"{SECRETS}|latercanary|islet|SQLite format|network address", text), where
            assert ("datacanary" in text) == (role in ("owner", "rival")), where
            assert ("listcanary" in pages["/team"][1] + pages["/api/v1/tasks/triage/files"][1]) == (
                role in ("owner", "rival")
            )
            north = pages[f"/tasks/triage/main/final/groups/{FACETS[0].slug}"]
            assert north[0] == (200 if state == "published" else 404)
            assert ("4,321" in text) == (where == ("open", "owner"))
            assert ("ownersystem" in text) == (role == "owner" or state == "published"), where
            for own in (
                "ownerfile",
                "waitingcanary",
                *(role + what for role in OUT[1:] for what in ("canary", "file", "system")),
            ):
                assert (own in text) == own.startswith(role), (where, own)
    text = organisers_surface(season, "triage", 3)
    assert all(word in text for word in ("w@canary", "reasoncanary", "withdrawnfile", "network address"))


def test_no_role_changes_what_is_not_its_own(sqlite_season, clock):
    season = sqlite_season
    season.add_task("--blind")
    tokens = whole_cast(season)
    release(season, "listcanary.txt", "datacanary")
    season.browser(tokens["organiser"]).post("/organiser/announcements", announcement="News")

    def stored():
        # Sign-ins, and the addresses that they come from, are each visitor's own to change.
        tables = [
            each for each in Base.metadata.sorted_tables if each.name not in ("sign_ins", "team_addresses")
        ]
        with season.event.database.read() as session:
            return [session.execute(select(table)).all() for table in tables]

    before = stored()
    fields = dict.fromkeys(("sure", "name", "reason", "announcement", "description", "uploads"), "1")
    for role, token in tokens.items():
        browser = season.browser(token)
        form = browser.form("/sign-in", "/sign-in", phase="triage/main", place="triage", **fields)
        browser.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        for form.action in paths(season, "POST", "triage", range(1, 4)):
            mine = {
                "organiser": "/organiser",
                "owner": ("/entries/1/", "/team/", "/api/"),
                "rival": ("/team/", "/api/"),
            }.get(role, ())
            if not (form.action.startswith(mine) or form.action.startswith(("/sign-", "/register"))):
                response = form.send(file=answers([9]), **{"phase": "main"} if "/api/" in form.action else {})
                assert response.status_code in (401, 403, 404), (role, form.action)
                assert not re.search(SECRETS, response.text)
    assert stored() == before


@pytest.mark.parametrize(
    ("new_season", "scores", "final_entry"),
    [
        ("sqlite", "live", "chosen"),
        ("sqlite", "blind", "best"),
        ("sqlite", "blind", "chosen"),
        ("postgres", "live", "best"),
    ],
    indirect=["new_season"],
)
def test_hidden_gold_changes_nothing_that_outsiders_see(new_season, clock, scores, final_entry):
    """Two events differ only in hidden gold, so any difference between their pages is a leak."""
    blind = scores == "blind"
    hidden = range(40) if blind else PRIVATE
    start, observed = clock.now, []
    for labels in (LABELS, [(label + (row in hidden)) % 3 for row, label in enumerate(LABELS)]):
        clock.now, season = start, new_season()
        options = ["--opens", "2030-03-02 00:00 UTC", "--closes", DEADLINE, *["--blind"] * blind]
        season.add_task(*options, "--feedback", "detailed", labels=labels, private=PRIVATE, sites=SITES)
        season.edit(f'scores = "{scores}"', f'scores = "{scores}"\nfinal_entry = "{final_entry}"')
        tokens = cast(season)
        states = {"upcoming": public_surface(season, tokens, "triage", 0)}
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
        states["open"] = public_surface(season, tokens, "triage", 4)
        preview = label_pack(season.root / "new.pack", labels[::-1], PRIVATE, sites=SITES)
        season.run("gold replace", "triage", "--gold", preview)
        clock.advance(days=30)
        season.publish()
        published = season.ranks()
        season.publish("--undo")
        states["closed"] = public_surface(season, tokens, "triage", 4)
        observed.append((states, published))
    (first, first_results), (second, second_results) = observed
    assert first == second
    assert first_results != second_results


@pytest.mark.parametrize(
    ("new_season", "blind"),
    [("sqlite", False), ("sqlite", True), ("postgres", True)],
    indirect=["new_season"],
)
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
            for start, end, category, _ in document.markup.spans[number % 4 + 1 :]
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
        for role, pages in public_surface(season, tokens, "medexact", 2).items():
            text = text_of(pages)
            assert (private in text) == (state == "published")
            assert (public in text) == (state == "published" or not blind)
            for own in ("filecanary", "namecanary", "systemcanary"):
                assert (own in text) == (role == "owner")
            assert ("span_recall" in text) == (state == "published")
            assert not re.search(f"notecanary|{SECRETS}", text)
            but_samples = {path: page for path, page in pages.items() if not path.endswith("/sample")}
            assert ("start_offset" in text_of(but_samples)) == (role == "owner")
        text = organisers_surface(season, "medexact", 2)
        assert private in text and "filecanary" in text and "@canary" in text
        assert "notecanary" not in text and "SYNTHETIC DISCHARGE" not in text


def test_a_records_golds_classes_wait_for_publication_even_with_detailed_feedback(sqlite_season):
    season, task = (
        sqlite_season,
        RecordTask("codes", "records", "Codes", {}, fields=("code",), class_field="code"),
    )
    gold = RecordGold(
        task, {str(row): [("codecanary",), ("other",)] for row in range(40)}, Cohort(), has_split=False
    )
    (season.root / "codes.pack").write_bytes(pack_bytes(gold))
    season.run("task add", "--gold", season.root / "codes.pack", "--feedback", "detailed")
    tokens = cast(season)
    season.accepted(tokens["owner"], b"Id,code\n1,x\n", task="codes")
    for published in (False, True):
        if published:
            season.run("publish", "--task", "codes")
        for pages in public_surface(season, tokens, "codes", 1).values():
            assert ("codecanary" in text_of(pages)) == published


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
