"""An event's rules and their checks, its set-up, its audit log and its backups."""
