"""Which upload counts, who may see which figures, the standings and their statistics."""
