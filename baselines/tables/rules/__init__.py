"""From logits to labels: one decision rule for one label a row, and one for several."""
