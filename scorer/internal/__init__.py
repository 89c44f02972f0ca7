"""All that the server and the baselines use of the scorer. It is private to the kit."""
