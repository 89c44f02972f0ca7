"""Compiling what the kit writes, as a paper's author would."""

import re
import shutil
import subprocess

import pytest

FAULTS = "Overfull|Float too large|Missing character|no font for some text"
A4_PAPER = r"\documentclass[a4paper,twocolumn,11pt]{article}\usepackage{booktabs,graphicx,color}"


def compile_file(path, engine="lualatex", faults=FAULTS):
    """The PDF's path. Fails on an error, an overfull box, a float too large or a missing glyph."""
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed; .ci/run names the TeX packages")
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout.decode(errors="replace")[-2000:]
    log = path.with_suffix(".log").read_text("utf-8", errors="replace")
    found = re.findall(f".*(?:{faults}).*", log)
    assert not found, "\n".join(found)
    return path.with_suffix(".pdf")


def compile_paper(folder, body, engine="lualatex", preamble=A4_PAPER, faults=FAULTS):
    path = folder / "paper.tex"
    path.write_text(f"{preamble}\n\\begin{{document}}\nResults.\n{body}\n\\end{{document}}\n", "utf-8")
    return compile_file(path, engine, faults)
