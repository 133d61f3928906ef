"""Held-out rows, texts and pictures that have a copy in training. `copy_finder` is the way in."""
