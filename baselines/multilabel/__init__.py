"""Reference systems for tasks that give a row any number of labels. They build on those for one label."""
