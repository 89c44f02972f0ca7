"""The systems on a pretrained transformer."""
