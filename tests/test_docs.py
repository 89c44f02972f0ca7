"""The manual's commands are run as a reader would run them, and its links lead somewhere."""

import re

import pytest

from tests.manual import PROGRAMS, ROOT, Block, blocks, files_for, follow

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = sorted({*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("[es]*/README.md")})
COMMAND = re.compile(rf"(\w+=\S+ +)*({'|'.join(PROGRAMS)}|python|pip|make|pytest|torchrun|curl) +[\w$-]")
# Commands may stand in a `text` block, which is not run, only if they need one of these.
NEEDS = {
    "a package install": r"\bpip install|\bmake ",
    "a corpus that cannot ship": r"\$DATA|MedDec|TimSchopf",
    "a pretrained model": r"-paper\b|\bcpu\b|-decoder\b",
    "another server": r"postgresql://|--rerank_url",
    "minutes of measuring": r"\bbenchmarks[./]",
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each([page for page in MANUAL if {"sh", "python"} & {block.language for block in blocks(page)}])
def test_a_pages_commands_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MEDTASK_DATABASE_URL", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with files_for(page, monkeypatch):
        follow(blocks(page))


@pytest.mark.parametrize(
    "faulty",
    [
        [Block("sh", "scorer evaluate --gold absent.pack --predictions absent.json\n")],
        [Block("sh", "false | cat\ntrue\n")],
        [Block("python", "raise ValueError\n")],
        [Block("sh", "echo 0.5\n"), Block("output", "0.6\n")],
    ],
)
def test_a_faulty_block_fails(faulty, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError):
        follow(faulty)


@each(MANUAL)
def test_no_block_that_could_run_is_left_out(page):
    left_out = []
    for block in blocks(page):
        assert block.language in {"sh", "python", "output", "text", "toml", "json"}
        cannot_run = block.language == "text" and re.search("|".join(NEEDS.values()), block.code)
        if block.language != "sh" and any(map(COMMAND.match, block.lines)) and not cannot_run:
            left_out.append(block.code)
    assert left_out == []


@each([page for page in PAGES if page.name != "reference.md"])
def test_commands_that_are_not_run_exist_with_their_flags(page):
    lines = [line for block in blocks(page) if block.language == "text" for line in block.lines]
    unknown = []
    for line in [*lines, *re.findall(r"`([^`\n]+)`", page.read_text("utf-8"))]:
        words = line.split()
        if len(words) < 2 or words[0] not in PROGRAMS:
            continue
        command = PROGRAMS[words.pop(0)]
        while words and words[0] != "--help" and hasattr(command, "commands"):
            command = command.commands.get(words.pop(0))
        flags = {"--help", *(flag for option in command.params for flag in option.opts)} if command else ()
        if not command or any(word.startswith("--") and word not in flags for word in words):
            unknown.append(line)
    assert unknown == []


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub("`[^`\n]+`", "", page.read_text("utf-8"))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
