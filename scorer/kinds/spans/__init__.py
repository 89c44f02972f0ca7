"""The `spans` kind of task: character spans in notes."""
