"""Finds places and orientations for regions."""
