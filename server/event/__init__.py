"""The open event: its rules and their checks, its deadlines and its audit log."""
