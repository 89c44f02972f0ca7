"""The packaged sweeps, and how a sweep is run and tabulated."""
