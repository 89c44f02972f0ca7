"""What an organiser should know of the gold."""
