"""The reference systems for label tasks: a linear model, a neural classifier, and blends of them."""
