"""The docs' `sh` and `python` blocks are run as a reader would run them, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("[es]*/README.md")]
# CI is `make test` itself, and tests/server/test_demo.py runs the other.
RUN_ELSEWHERE = re.compile(r"^(make demo|make test|source \.venv/bin/activate)\b.*\n", re.MULTILINE)


@pytest.mark.parametrize(
    "name", ["README.md", "docs/participating.md", "docs/organising.md", "docs/scoring.md"]
)
def test_a_pages_commands_work(name, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "NLTK_DATA": str(tmp_path)}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / name).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    interpreters = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    printed = []
    for language, code in blocks:
        if language in interpreters:
            command = [*interpreters[language], RUN_ELSEWHERE.sub("", code)]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed = done.stdout.splitlines()
        elif language == "output":
            assert [line for line in code.splitlines() if line not in [*printed, "..."]] == []
    assert printed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub("`[^`\n]+`", "", page.read_text("utf-8"))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
