"""The quick systems, on n-grams."""
