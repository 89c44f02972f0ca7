"""The one LaTeX writer, for the scorer and the server."""
