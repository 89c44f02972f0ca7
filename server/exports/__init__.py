"""What outlives the server: tables, the submitted files and a static site."""
