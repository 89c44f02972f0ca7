"""Synthetic rows, tiny models and in-process commands for the label systems' tests."""

import csv
import random

import numpy as np
from click.testing import CliRunner

from baselines.cli import main
from baselines.tables.held_out import HeldOut
from scorer.reading.tables import table_text
from tests.baselines.helpers import read_json, sets

# Each of the abstracts task's labels has its own words.
TOPICS = {
    1: ["tumour", "sarcoma", "malignant"],
    2: ["bowel", "liver", "ulcer"],
    3: ["nerve", "seizure", "cortex"],
    4: ["heart", "artery", "valve"],
    5: ["fever", "wound", "fatigue"],
}
FILLER = ["the", "study", "of", "patients", "with", "results"]
WORDS = FILLER + [word for words in TOPICS.values() for word in words]


def synthetic_rows(count, seed):
    generator = random.Random(seed)
    for row in range(count):
        label = row % len(TOPICS) + 1
        words = generator.choices(TOPICS[label], k=3) + generator.choices(FILLER, k=generator.randint(1, 8))
        yield " ".join(generator.sample(words, len(words))), label


def held_out(logits, classes, counts, groups=None):
    rows = np.arange(len(logits))
    groups = rows if groups is None else groups
    return HeldOut(rows, [*map(str, rows)], classes, {}, groups, logits, np.array(counts), b"")


def write_table(path, rows, header=("text", "label")):
    path.write_text(table_text(header, rows), encoding="utf-8")
    return path


def write_tiny_decoder(folder):
    """Like many decoders, it has no padding token, pads on the left and adds no special token."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaModel, PreTrainedTokenizerFast, set_seed

    words = ["<unk>", "<s>", "</s>", *WORDS]
    tokenizer = Tokenizer(models.WordLevel({word: place for place, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"unk_token": "<unk>", "eos_token": "</s>", "padding_side": "left"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    set_seed(0)
    LlamaModel(LlamaConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return folder


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def succeed(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def refusal(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 1, result.output
    return result.output


def train(recipe, data, out, **values):
    succeed("train", recipe, "--data", data, "--out", out, *sets(**values))
    return read_json(out / "metrics.json")


def predict(run, table, output, *options):
    succeed("predict", run, "--input", table, "--output", output, *options)
    return read_csv(output)


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
