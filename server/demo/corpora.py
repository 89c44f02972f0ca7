"""Small synthetic corpora in the built-in tasks' layouts. They describe no real patient."""

import json
import random
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from scorer.core.task import Task
from scorer.reading.files import write_file
from scorer.reading.tables import table_text
from scorer.tasks.task_files import load_task

_SEED = 7

# Each category's phrases, then the sentences that they stand in. `{}` in a phrase is an invented word.
_DECISIONS = {
    1: ("admitted to the {} unit|transferred to {} ward|seen in {} clinic", "The patient was @.|Later @."),
    2: ("{} assay|{} scan|repeat {} panel", "We ordered a @.|Plan: @.|Awaiting the @."),
    3: ("{}itis|acute {}osis|{} syndrome|chronic {} pain", "Found to have @.|History of @.|Plan: treat @."),
    4: ("keep {} below 140|wean off {}", "The goal is to @.|Plan: @."),
    5: ("{}ol 20 mg daily|{}mycin|{}pril twice a day|{} drip", "Started on @.|Continue @.|Plan: @."),
    6: ("{}ectomy|{} repair|{} drainage|{} drip", "Underwent @ on [**2101-3-4**].|History of @.|Plan: @."),
    7: ("{} level was normal|{} scan showed no change|raised {}", "On review, @.|Today @, as before."),
    8: ("defer {} repair|revisit {} dose later", "We will @.|Plan: @."),
    9: ("avoid {} for two weeks|call if {} pain returns", "Please @.|Advised to @, and to rest."),
}
_CATEGORY_WEIGHTS = (6, 3, 30, 2, 22, 12, 13, 2, 5)
_ASIDES = ("No {}itis in the family.", "Slept well.", "Asked about {}mycin.", "The {} ward was quiet.")
_ABSTRACT_WORDS = (
    "patients study results were with after treatment compared group rate we found in of the".split()
)
_QUESTION_WORDS = "هل ما سبب علاج عندي ألم في منذ أيام أريد معرفة هو من مع بعد كيف".split()
_SITES = ("north", "south", "east")
LATIN_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_ARABIC_SYLLABLES = [
    consonant + vowel for consonant in "بتجحدرزسشصطعفقكلمنه" for vowel in ("ا", "و", "ي", "")
]


@dataclass(frozen=True)
class DemoCorpus:
    """Where a corpus lies, as arguments for the kit's commands."""

    name: str
    recipe: str
    task: Path
    gold_options: list[str]
    suffix: str
    train_options: Sequence[str] = ()
    predict_options: Sequence[str] = ()
    # By system name, the strongest first: the settings to train it with, or else its predictions.
    variants: dict[str, list[str]] = field(default_factory=dict)
    ready: dict[str, Path] = field(default_factory=dict)
    description: str = "A linear model."
    # What teams are given.
    released: Sequence[Path] = ()
    # A development set for a practice phase. It shares no item with the test set.
    practice: "DemoCorpus | None" = None


def write_corpora(folder: Path) -> list[DemoCorpus]:
    notes = write_notes(folder / "medexact", {"train": 40, "val": 30, "test": 80})
    return [
        replace(
            notes,
            released=[_zip_notes(folder / "medexact")],
            practice=_note_split(folder / "medexact", "val"),
        ),
        _write_rows(folder / "abstracts", LATIN_SYLLABLES, _ABSTRACT_WORDS, 60, {"train": 500, "test": 400}),
        _write_rows(
            folder / "abjadmed",
            _ARABIC_SYLLABLES,
            _QUESTION_WORDS,
            8,
            {"train": 1400, "dev": 400, "test": 500},
        ),
    ]


def write_notes(folder: Path, sizes: dict[str, int], sentences: int = 24) -> DemoCorpus:
    """A MedDec folder with splits of these sizes."""
    generator = random.Random(_SEED)
    words = invent_words(generator, LATIN_SYLLABLES, 300)
    stats: list[tuple[object, ...]] = []
    for split, size in sizes.items():
        ids = []
        for number in range(len(stats) + 1, len(stats) + size + 1):
            name = f"{number}_{1000 + number}_{number}"
            text, annotations = _note(generator, words, sentences)
            gold = {"discharge_summary_id": name, "annotations": annotations}
            write_file(folder / "raw_text" / f"{name}.txt", text)
            write_file(folder / "data" / f"{name}.json", json.dumps(gold) + "\n")
            race = generator.choices(("W", "AA", "Hisp.", "Asian", "Other"), (8, 3, 2, 2, 2))[0]
            language = generator.choices(("ENGL", "Non-ENGL"), (2, 1))[0]
            stats.append((number, 1000 + number, number, race, language, generator.choice("FM")))
            ids.append(name)
        write_file(folder / "splits" / f"{split}.txt", "\n".join(ids) + "\n")
    header = ("SUBJECT_ID", "HADM_ID", "ROW_ID", "ETHNICITY", "LANGUAGE", "GENDER")
    write_file(folder / "stats.csv", table_text(header, stats))
    _write_task(
        folder, load_task("medexact"), 'metric = "medexact"\nignored = [10, 11]\ntokenizer = "plain"\n'
    )
    return _note_split(folder, "test")


def _note_split(folder: Path, split: str) -> DemoCorpus:
    task, notes = folder / "task.toml", str(folder / "raw_text")
    chosen = ["--split_file", str(folder / "splits" / f"{split}.txt")]
    gold_files = ["--gold_dir", str(folder / "data"), "--stats_csv", str(folder / "stats.csv")]
    return DemoCorpus(
        "medexact",
        "medexact-quick",
        task,
        ["--task", str(task), *gold_files, "--raw_text_dir", notes, *chosen],
        ".json",
        ["--task", str(task), "--data", str(folder)],
        ["--input", notes, *chosen],
        _variants({"a fifth of the data": 0.2, "a twentieth of the data": 0.05}),
    )


def _variants(fractions: dict[str, float]) -> dict[str, list[str]]:
    return {
        name: ["--set", f"train_fraction={share}"]
        for name, share in {"all the data": 1.0, **fractions}.items()
    }


def _zip_notes(folder: Path) -> Path:
    """Every note, and the gold of the training split."""
    training = (folder / "splits" / "train.txt").read_text("utf-8").split()
    answers = [path for path in folder.glob("data/*") if path.stem in training]
    with zipfile.ZipFile(folder / "notes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted([*folder.glob("raw_text/*"), *folder.glob("splits/*"), *answers]):
            archive.write(path, path.relative_to(folder))
    return folder / "notes.zip"


def _note(generator: random.Random, words: list[str], sentences: int) -> tuple[str, list[dict[str, object]]]:
    names = load_task("medexact").labels
    text = "SYNTHETIC DISCHARGE SUMMARY\n\n"
    annotations: list[dict[str, object]] = []
    for category in generator.choices(list(_DECISIONS), _CATEGORY_WEIGHTS, k=sentences):
        phrases, frames = (options.split("|") for options in _DECISIONS[category])
        phrase = generator.choice(phrases).format(generator.choice(words))
        before, after = generator.choice(frames).split("@")
        # Like real gold, this misses some decisions and takes in the lead-in of others.
        chance = generator.random()
        if chance > 0.1:
            start = len(text) + (0 if chance > 0.88 else len(before))
            end = len(text) + len(before) + len(phrase)
            label = f"Category {category}: {names[category]}"
            annotations.append({"start_offset": start, "end_offset": end, "category": label})
        text += before + phrase + after + generator.choice("  \n")
        if generator.random() < 0.3:
            text += generator.choice(_ASIDES).format(generator.choice(words)) + "\n"
    return text, annotations


def _write_rows(
    folder: Path, syllables: list[str], common: list[str], topic_words: int, sizes: dict[str, int]
) -> DemoCorpus:
    generator = random.Random(_SEED)
    built_in = load_task(folder.name)
    labels = list(built_in.labels)
    topics = {label: invent_words(generator, syllables, topic_words) for label in labels}
    long_tail = [1 / (len(labels) / 4 + index) for index in range(len(labels))]

    def example(label: int) -> tuple[str, int]:
        sources = generator.choices((label, generator.choice(labels)), (3, 1), k=5)
        words = [generator.choice(topics[source]) for source in sources] + generator.choices(common, k=8)
        return " ".join(generator.sample(words, len(words))), label

    # Three rows of each label come first, so that none is missing from training.
    train = [example(label) for label in labels * 3 + generator.choices(labels, long_tail, k=sizes["train"])]
    write_file(folder / "train.csv", table_text(("text", "label"), train))
    task = _write_task(folder, built_in)

    def scored(split: str) -> DemoCorpus:
        rows = [example(label) for label in generator.choices(labels, long_tail, k=sizes[split])]
        gold = [(row, label, generator.choice(_SITES)) for row, (_, label) in enumerate(rows)]
        texts, solution = folder / f"{split}.csv", folder / f"{split}-solution.csv"
        write_file(texts, table_text(("Id", "text"), enumerate(text for text, _ in rows)))
        write_file(solution, table_text(("Id", "label", "group_site"), gold))
        return DemoCorpus(
            built_in.name,
            f"{built_in.name}-quick",
            task,
            ["--task", str(task), "--gold", str(solution)],
            ".csv",
            ["--task", str(task), "--data", str(folder / "train.csv")],
            ["--input", str(texts)],
            _variants({"half the data": 0.5, "a fifth of the data": 0.2}),
            released=[folder / f"{name}.csv" for name in sizes],
        )

    return replace(scored("test"), practice=scored("dev") if "dev" in sizes else None)


def invent_words(generator: random.Random, syllables: list[str], count: int) -> list[str]:
    return ["".join(generator.choices(syllables, k=3)) for _ in range(count)]


def _write_task(folder: Path, task: Task, settings: str = "") -> Path:
    title = task.title.partition(":")[0] + " (synthetic data)"
    write_file(folder / "labels.csv", table_text(("label", "name"), task.labels.items()))
    path = folder / "task.toml"
    write_file(
        path,
        f'name = "{task.name}"\ntitle = "{title}"\nkind = "{task.kind}"\nlabels = "labels.csv"\n{settings}',
    )
    return path
