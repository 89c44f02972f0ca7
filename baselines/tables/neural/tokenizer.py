"""A tokenizer that cleans its input as the kit does, so that an export needs no code for that."""

import json
import sys

from tokenizers import Regex, Tokenizer, normalizers
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from baselines.tables.settings import Data
from baselines.tables.text import DECORATION, RULE, SPELLINGS


def cleaning_tokenizer(tokenizer: PreTrainedTokenizerBase, settings: Data) -> PreTrainedTokenizerBase:
    """Of the general class, since a model's own rebuilds its normalizer when it is loaded."""
    if not tokenizer.is_fast:
        return tokenizer
    cleaner = cleaning_normalizer(settings)
    backend = _with_tokens_found_after(cleaner, tokenizer.backend_tokenizer)
    backend.normalizer = normalizers.Sequence([step for step in (cleaner, backend.normalizer) if step])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, truncation_side=tokenizer.truncation_side, **tokenizer.special_tokens_map
    )


def cleaning_normalizer(settings: Data) -> normalizers.Normalizer:
    """The steps of `text.clean`. A property test holds the two equal."""
    # The two regular expression engines differ in what they call a space, so Python's are spelt out.
    spaces = "".join(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))
    breaks = "".join(space for space in spaces if len(f"a{space}b".splitlines()) == 2)
    gap = f"[{''.join(space for space in spaces if space not in breaks)}]*"
    steps: list[normalizers.Normalizer] = []
    if settings.drop_rules:
        steps.append(
            normalizers.Replace(Regex(f"(?<![^{breaks}]){gap}{RULE.pattern}{gap}(?![^{breaks}])"), "")
        )
    if settings.normalise_arabic:
        steps += [normalizers.NFKC(), normalizers.Replace(Regex(DECORATION.pattern), "")]
        steps += [normalizers.Replace(old, new) for old, new in SPELLINGS]
    else:
        steps.append(normalizers.NFC())
    return normalizers.Sequence(
        [*steps, normalizers.Replace(Regex(f"[{spaces}]+"), " "), normalizers.Strip()]
    )


def _with_tokens_found_after(cleaner: normalizers.Normalizer, backend: Tokenizer) -> Tokenizer:
    """The tokenizer with its added tokens set to match where they would in a text that is clean already."""
    stored, kept = json.loads(backend.to_str()), []
    for token in stored["added_tokens"]:
        content = token["content"]
        if token["special"] or cleaner.normalize_str(content) == content:
            # Found before the cleaning, a "[SEP]" would cut the text in two, and each part would be stripped.
            unchanged = not backend.normalizer or backend.normalizer.normalize_str(content) == content
            kept.append(token | {"normalized": token["normalized"] or unchanged})
        # No clean text holds the others, such as ModernBERT's runs of spaces, so they must never match.
        elif backend.model.token_to_id(content) is None:
            # Tokens outside the vocabulary are numbered in turn, so this one's place must stay taken.
            kept.append(token | {"content": f"<|unused {token['id']}|>", "normalized": False})
    return Tokenizer.from_str(json.dumps(stored | {"added_tokens": kept}))
