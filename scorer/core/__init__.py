"""What every kind of task shares: the task, its gold, per-item counts and scores."""
