"""The data that organisers release to approved teams."""
