"""The packaged recipes, their settings, and how a recipe is read."""
