"""A tiny encoder with random weights, built on the spot so that no test needs a download."""

import json
import re
import string
from collections import Counter

import torch
from transformers import BertConfig, BertModel


def write_tiny_encoder(folder, texts, words=400, width=32, layers=1, positions=512):
    """In BiomedBERT's layout: `.bin` weights and `vocab.txt`, with no `tokenizer.json`."""
    counts = Counter(word for text in texts for word in re.findall(r"\w{2,}", text.lower()))
    letters = string.ascii_lowercase + string.digits
    vocabulary = [
        *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *(letters + string.punctuation),
        *(f"##{letter}" for letter in letters),
        *(word for word, _ in counts.most_common(words)),
    ]
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=2 * width,
        max_position_embeddings=positions,
    )
    config.save_pretrained(folder)
    torch.manual_seed(0)
    # Matrices are stored as transposed views, as in models converted from TensorFlow.
    weights = {name: each.t().contiguous().t() for name, each in BertModel(config).state_dict().items()}
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    return folder
