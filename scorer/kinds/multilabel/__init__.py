"""The `multilabel` kind of task: any number of labels for each row of a table."""
