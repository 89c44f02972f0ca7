"""Tiny models with random weights, built on the spot so that no test needs a download."""

import json
import re
import string
from collections import Counter

import torch
from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors
from transformers import AutoConfig, AutoModel, BertConfig, BertModel, PreTrainedTokenizerFast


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


def write_tiny_model(folder, texts, family, **settings):
    """`family` is a model type, such as "roberta". Its tokenizer keeps every byte, and sets no length."""
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator(texts, vocab_size=420, special_tokens=special, show_progress=False)
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    names = {"eos_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"}
    if family == "gpt2":
        backend.post_processor, names = processors.ByteLevel(), {"eos_token": "</s>"}
    if family == "modernbert":
        # As in the real one, runs of spaces are added tokens, and other added tokens follow them.
        backend.add_tokens(["   ", "  ", "|||EMAIL_ADDRESS|||"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(backend.to_str()), **names)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    ids = {"bos_token_id": 0, "cls_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "sep_token_id": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **(sizes | ids | settings))
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
