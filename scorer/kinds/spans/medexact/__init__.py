"""MedExACT's score, as its official script computes and prints it."""
