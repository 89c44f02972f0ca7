"""Files, tables and numbers as people save them, and how bad input is reported."""
