import json

from scorer import evaluate, load_gold


def sets(**settings):
    """`training__steps=2` as `--set training.steps=2`."""
    return [
        part for key, value in settings.items() for part in ("--set", f"{key.replace('__', '.')}={value}")
    ]


def notes_of(meddec, split):
    return ["--input", meddec / "raw_text", "--split_file", meddec / "splits" / f"{split}.txt"]


def score_of(meddec, split, submission):
    stats = meddec / "stats.csv"
    gold = load_gold(
        meddec / "data",
        task=meddec / "task.toml",
        raw_text_dir=meddec / "raw_text",
        stats_csv=stats if stats.exists() else None,
        split_file=meddec / "splits" / f"{split}.txt",
    )
    return evaluate(gold, submission).score


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))
