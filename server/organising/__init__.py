"""What an organiser does across the layers below: creating, checking, replacing gold and publishing."""
