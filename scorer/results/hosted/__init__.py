"""Files for hosted platforms: Codabench and Kaggle."""
