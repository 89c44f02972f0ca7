"""A module of the kit as one file that runs without the kit, so that an export runs the kit's own code."""

import ast
import inspect
from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise

_PACKAGES = ("baselines", "scorer")
_OPENING = '''"""Written by `baselines export`, from the source of medtask-kit. It runs without the kit."""

from __future__ import annotations
'''


def standalone_source(root: str, unused: Collection[str] = ()) -> str:
    """The module's definitions, after each of the kit's that they use, but for those named in `unused`."""
    imports: set[str] = set()
    homes: dict[str, str] = {}
    sources: list[str] = []

    def include(module: str, name: str) -> None:
        if name in unused or name not in _top_level(module):
            return
        statement, source = _top_level(module)[name]
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith(_PACKAGES):
            include(str(statement.module), name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            imports.add(source)
        elif name not in homes:
            homes[name] = module
            for used in _names_used(statement):
                include(module, used)
            sources.append(source)
        elif homes[name] != module:
            raise NameError(f"{homes[name]} and {module} both define {name}, so one file cannot hold both")

    for name, (statement, _) in _top_level(root).items():
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            include(root, name)
    return "\n\n\n".join([_OPENING + "\n" + "\n".join(sorted(imports)), *dict.fromkeys(sources)]) + "\n"


@cache
def _top_level(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """For each name that the module binds, the statement and its source, with the comments above it."""
    text = inspect.getsource(import_module(module))
    lines = text.split("\n")
    found: dict[str, tuple[ast.stmt, str]] = {}
    # The first statement is the module's docstring.
    for before, statement in pairwise(ast.parse(text).body):
        source = "\n".join(lines[before.end_lineno : statement.end_lineno]).strip()
        if isinstance(statement, ast.Import | ast.ImportFrom):
            opening = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                found[name] = statement, f"{opening}import {ast.unparse(alias)}"
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found[statement.name] = statement, source
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found |= {name: (statement, source) for target in targets for name in _names_used(target)}
    return found


def _names_used(node: ast.AST) -> Iterator[str]:
    """Annotations are never evaluated in the written file, so what only they name is left behind."""
    if isinstance(node, ast.Name):
        yield node.id
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _names_used(child)
