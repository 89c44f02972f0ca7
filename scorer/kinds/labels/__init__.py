"""The `labels` kind of task: one class for each row of a table."""
