"""docs/reference.md is the kit's public surface. These tests hold it to the code, both ways."""

import inspect
import re
from pathlib import Path

import click
import pytest

import baselines
import scorer
import server
from baselines.cli import main as baselines_command
from baselines.recipes.reading import RECIPES, SWEEPS
from baselines.runs.folder import FORMAT
from scorer.cli import main as scorer_command
from scorer.tasks.packs import PACK_VERSION
from server.cli import main as leaderboard_command
from server.event.rules import RULES_VERSION
from server.organising.backup import BACKUP_VERSION
from server.store.models import SCHEMA
from tests.server.kit import Season

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def table(heading):
    """The code spans of each cell, for each row of the section's tables."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = (line.strip("|").split(" | ") for line in section.splitlines() if line.startswith("| `"))
    return [[re.findall("`([^`]+)`", cell) for cell in row] for row in rows]


def walk(name, command):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from walk(f"{name} {word}", inner)


COMMANDS = dict(
    [
        *walk("scorer", scorer_command),
        *walk("leaderboard", leaderboard_command),
        *walk("baselines", baselines_command),
    ]
)


def test_functions():
    def written(package, name):
        signature = inspect.signature(getattr(package, name))
        plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        return name + str(inspect.Signature(plain))

    public = [written(package, name) for package in (scorer, server, baselines) for name in package.__all__]
    assert sorted(row[0][0] for row in table("Python")) == sorted(public)


def test_the_members_of_what_they_return():
    example = ROOT / "examples/medexact"
    gold = scorer.load_gold(example / "data", raw_text_dir=example / "raw_text", tokenizer="plain")
    files = {name: example / f"{name}.json" for name in ("predictions", "weaker")}
    results = {
        "load_gold": gold,
        "evaluate": scorer.evaluate(gold, files["weaker"]),
        "compare": scorer.compare(gold, files, resamples=20),
        "align": scorer.align({"note": "Start aspirin."}, {"note": [{"text": "aspirin", "label": 5}]}),
        "InputError": scorer.InputError("a problem"),
        "load": baselines.load(ROOT / "tests/baselines/labels/released/quick-1"),
    }
    members = {row[0][0].partition("(")[0]: row[2] for row in table("Python")}
    for name, result in results.items():
        assert members[name]
        assert [each for each in members[name] if not hasattr(result, each.partition("(")[0])] == []


def test_commands_and_flags():
    shorthands = {name: flags for (name,), flags in table("Commands") if name.isupper()}
    listed = {
        re.sub(r" [A-Z].*| \[.*", "", name): {one for flag in flags for one in shorthands.get(flag, [flag])}
        for (name,), flags in table("Commands")
        if name not in shorthands
    }
    assert listed == {
        name: {flag for each in command.params if isinstance(each, click.Option) for flag in each.opts}
        for name, command in COMMANDS.items()
        if not isinstance(command, click.Group)
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert f"{name} " in COMMANDS[name].help.partition("Example")[2]


def test_routes(tmp_path):
    season = Season(tmp_path)
    served = {
        f"{method} {re.sub(r'<[^>]*:', '<', rule.rule)}"
        for rule in season.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    season.event.database.close()
    assert {route for row in table("Routes") for route in row[0]} == served


def test_recipes_and_sweeps():
    packaged = {path.stem for folder in (RECIPES, SWEEPS) for path in folder.glob("*.toml")}
    assert {name for row in table("Recipes and sweeps") for cell in row[1:] for name in cell} == packaged


def test_environment_variables():
    sources = (
        path for package in ("scorer", "server", "baselines") for path in (ROOT / package).rglob("*.py")
    )
    used = {name for path in sources for name in re.findall(r"MEDTASK_[A-Z_]+", path.read_text("utf-8"))}
    assert {name for row in table("Environment") for name in row[0]} == used


def test_format_versions():
    assert {row[0][0]: row[2][0] for row in table("Stored formats")} == {
        "*.pack": str(PACK_VERSION),
        "event.toml": str(RULES_VERSION),
        "event.db": SCHEMA,
        "backup.zip": str(BACKUP_VERSION),
        "run.json": str(FORMAT),
    }
