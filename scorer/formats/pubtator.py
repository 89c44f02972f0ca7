"""PubTator: for each article a title line, an abstract line, and a line for each mention and relation."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from scorer.formats.documents import Annotated, Mention, Relation, numbered_lines
from scorer.reading.files import Source
from scorer.reading.problems import Problems, plural, some

PUBTATOR_SUFFIXES = (".txt", ".pubtator")
_ID = r"\w[\w.-]{0,99}"
_PASSAGE = re.compile(rf"({_ID})\|([ta])\|(.*)", re.DOTALL)
_MENTION = re.compile(
    rf"({_ID})\t(\d{{1,18}})\t(\d{{1,18}})\t([^\t]*)\t *([^\s][^\t]*)(?:\t([^\t]*).*)?", re.DOTALL
)
_RELATION = re.compile(rf"({_ID})\t([^\W\d][\w:-]*)\t([^\t]+)\t([^\t]*).*", re.DOTALL)
_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*\w[\w.-]{0,99}(\|t\||\t\d+\t\d+\t[^\t\n]*\t(?!(O|[BI]-\S+)\s))")
# A mention of several concepts lists them with one of these between.
_CONCEPT_SEPARATORS = re.compile(r"[|+,]")
# tmVar writes the parts of one variant's id with bars between, as in p|SUB|R|45|W.
_VARIANT = re.compile(r"\|(SUB|DEL|INS|INDEL|DELINS|DUP|FS|Allele)\|", re.IGNORECASE)
_NO_CONCEPT = {"", "-", "-1"}


@dataclass
class _Article:
    name: str
    passages: dict[str, str] = field(default_factory=dict)
    mentions: list[Mention] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)


def is_pubtator(source: Source) -> bool:
    return bool(_OPENING.match(source.data))


def opens_with_relation(source: Source) -> bool:
    """A table without a header may look the same, so only a task can tell."""
    return bool(_RELATION.fullmatch(next((line for _, line in numbered_lines(source) if line.strip()), "")))


def read_articles(source: Source, problems: Problems) -> list[Annotated]:
    """The articles, each once. One that has only mentions has no text."""
    kept: dict[str, Annotated] = {}
    for article in _articles(source, problems):
        # Offsets count the title, one character, and the abstract.
        text = " ".join(article.passages.values())
        document = Annotated(article.name, source.name, text, article.mentions, article.relations)
        first = kept.setdefault(article.name, document)
        if first.text != text:
            problems.add(
                source.name,
                f"id {article.name} has two entries with different texts; if they are paragraphs of one "
                f"article, give each an id of its own, such as {article.name}-1 and {article.name}-2",
            )
        elif first is not document and _annotations(first) != _annotations(document):
            problems.add(
                source.name, f"id {article.name} has two entries that differ; merge them, or keep one"
            )
    return list(kept.values())


def read_pubtator(source: Source, problems: Problems, warnings: list[str]) -> Iterator[Annotated]:
    """A corpus. Published ones misquote a few mentions, so only offsets that are mostly wrong are refused."""
    documents = read_articles(source, problems)
    misquoted = []
    for document in documents:
        for mention in document.mentions:
            if document.text and not mention.fits(document.text):
                problems.add(
                    f"{source.name}: line {mention.line}", "the offsets lie outside the article's text"
                )
            elif document.text and not mention.agrees(document.text):
                misquoted.append(str(mention.line))
        yield document
    mentions = plural(len(misquoted), "mention")
    fault = f"the offsets of {mentions} do not select the quoted text (line {some(misquoted)})"
    if 2 * len(misquoted) > sum(len(document.mentions) for document in documents):
        problems.add(source.name, f"{fault}; they must count the title, one space and the abstract")
    elif misquoted:
        warnings.append(f"{source.name}: {fault}; the offsets are kept")


def concepts_of(document: Annotated) -> list[str]:
    listed = [part for mention in document.mentions for code in mention.codes for part in code.split(";")]
    parts = ([each] if _VARIANT.search(each) else _CONCEPT_SEPARATORS.split(each) for each in listed)
    return sorted({name.strip() for names in parts for name in names} - _NO_CONCEPT)


def _articles(source: Source, problems: Problems) -> list[_Article]:
    articles: list[_Article] = []
    latest: dict[str, _Article] = {}

    def article(name: str, *, new: bool = False) -> _Article:
        if new or name not in latest:
            latest[name] = _Article(name)
            articles.append(latest[name])
        return latest[name]

    for number, line in numbered_lines(source):
        if match := _MENTION.fullmatch(line):
            offsets = ((int(match[2]), int(match[3])),)
            codes = (code,) if (code := (match[6] or "").strip()) else ()
            mention = Mention(number, match[5].strip(), offsets, match[4] or None, codes)
            article(match[1]).mentions.append(mention)
        elif match := _PASSAGE.fullmatch(line):
            passages = article(match[1], new=match[2] == "t").passages
            if match[2] == "a" and [*passages] != ["t"]:
                problems.add(f"{source.name}: line {number}", "an abstract line must follow its title line")
            passages[match[2]] = match[3]
        elif match := _RELATION.fullmatch(line):
            article(match[1]).relations.append(Relation(number, match[2], match[3].strip(), match[4].strip()))
        elif line.strip():
            problems.add(
                f"{source.name}: line {number}",
                "expected id|t|title, id|a|abstract, or an id, start, end, text and type with tabs between",
            )
    return articles


def _annotations(document: Annotated) -> Counter[object]:
    """Without their lines and their order."""
    mentions = [(each.fragments, each.type, each.codes) for each in document.mentions]
    return Counter([*mentions, *(each[1:] for each in document.relations)])
