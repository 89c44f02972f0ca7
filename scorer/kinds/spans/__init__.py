"""The `spans` kind of task: character spans in notes, scored as MedExACT scores them."""
