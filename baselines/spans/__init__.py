"""The span systems: a linear tagger, and the MedExACT paper's neural one."""
