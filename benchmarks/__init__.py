"""Speed, load and simulation, run by hand. docs/benchmarks.md has the commands and figures."""
