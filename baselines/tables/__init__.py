"""Reference systems for tasks that give each row of a table one label, or several."""
