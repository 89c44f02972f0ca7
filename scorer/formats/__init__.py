"""Annotated documents as corpora are published: brat, PubTator and CoNLL."""
