"""A language model's answers as spans: quoted strings, or a copy of the note with inline tags."""
