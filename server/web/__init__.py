"""The site and the API. Routes are thin: the work is done by the modules above this package."""
