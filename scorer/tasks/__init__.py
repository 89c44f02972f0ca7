"""Task files, packs, and loading and scoring gold of any kind. The built-in tasks are here too."""
