"""The kinds of task. Each owns its behaviour."""
