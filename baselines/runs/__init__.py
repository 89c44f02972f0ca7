"""The run folder, and what is done with any system: folds, resuming, predicting and ensembles."""
