"""Tasks whose items each have a set of records, such as linked mentions, relations or ranked codes."""
