import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HEAVY = {"flask", "sqlalchemy", "pydantic", "scipy", "sklearn", "torch", "transformers"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize(
    ("package", "needed", "forbidden"),
    [
        ("scorer", "nltk", {"server", "baselines", *HEAVY}),
        ("server", "scorer", {"baselines", "sklearn", "torch"}),
        ("baselines", "scorer", {"server", "flask"}),
    ],
)
def test_the_only_arrows_point_at_the_scorer(package, needed, forbidden):
    found = {name for path in (ROOT / package).rglob("*.py") for name in imported(path)}
    assert needed in found
    assert not found & forbidden
