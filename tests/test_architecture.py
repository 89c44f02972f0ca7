"""The rules of docs/architecture.md that can be read off the source."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from scorer.kinds.registry import KINDS

ROOT = Path(__file__).parents[1]
HEAVY = {"flask", "sqlalchemy", "pydantic", "scipy", "sklearn", "torch", "transformers"}
# From the bottom up. The folders in one layer do not import each other.
LAYERS = {
    "scorer": [
        "version reading",
        "core formats",
        "stats output",
        "kinds",
        "tasks",
        "results client",
        "cli",
        "__main__",
    ],
    "server": [
        "errors text times",
        "store",
        "event",
        "gold",
        "boards files teams",
        "uploads",
        "organising",
        "exports",
        "web",
        "demo",
        "cli",
        "__main__",
    ],
    "baselines": [
        "progress recipes",
        "runs",
        "neural",
        "spans tables",
        "sweeps api",
        "cli",
        "__main__",
    ],
}
NODES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): list(
        ast.walk(ast.parse(path.read_text("utf-8")))
    )
    for package in ("scorer", "server", "baselines")
    for path in (ROOT / package).rglob("*.py")
}


def modules(*packages):
    return [name for name in NODES if any(f"{name}.".startswith(f"{package}.") for package in packages)]


def imports(module):
    """The modules that it imports, inside functions too."""
    for node in NODES[module]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in NODES else node.module


@pytest.mark.parametrize(
    ("package", "needed", "forbidden"),
    [
        ("scorer", "nltk", {"server", "baselines", *HEAVY}),
        ("server", "scorer", {"baselines", "sklearn", "torch"}),
        ("baselines", "scorer", {"server", "flask"}),
    ],
)
def test_the_only_arrows_point_at_the_scorer(package, needed, forbidden):
    found = {name.partition(".")[0] for module in modules(package) for name in imports(module)}
    assert needed in found
    assert not found & forbidden


@pytest.mark.parametrize("package", LAYERS)
def test_a_folder_imports_only_those_in_lower_layers(package):
    def folder(module):
        return module.split(".")[1]

    heights = {name: height for height, layer in enumerate(LAYERS[package]) for name in layer.split()}
    inner = set(modules(package)) - {package}
    assert set(map(folder, inner)) == heights.keys()
    upwards = [
        (module, name)
        for module in inner
        for name in set(imports(module)) & inner
        if folder(name) != folder(module) and heights[folder(name)] >= heights[folder(module)]
    ]
    assert upwards == []


def test_the_server_imports_no_kind():
    used = {name for module in modules("server") for name in imports(module)}
    assert "scorer.core.gold" in used
    assert not used & set(modules("scorer.kinds"))


def test_no_import_circles():
    graph = {module: set(imports(module)) & NODES.keys() for module in NODES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(NODES)


def test_nothing_outside_the_kinds_asks_which_kind_it_has():
    def asks(node):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            named = {
                each.value for side in sides for each in ast.walk(side) if isinstance(each, ast.Constant)
            }
            return "kind" in ast.unparse(node) and named & KINDS.keys()
        is_check = isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
        return is_check and re.search(r"\w(Gold|Inputs|Predictions)\b", ast.unparse(node.args[1]))

    outside = set(modules("scorer", "server")) - set(modules("scorer.kinds"))
    assert [(module, node.lineno) for module in outside for node in NODES[module] if asks(node)] == []


def test_one_class_a_name():
    homes = defaultdict(list)
    for module, nodes in NODES.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef) and node.col_offset == 0:
                homes[node.name].append(module)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}
