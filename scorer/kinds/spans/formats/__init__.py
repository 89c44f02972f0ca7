"""Span annotations as corpora are published: brat, PubTator and CoNLL."""
