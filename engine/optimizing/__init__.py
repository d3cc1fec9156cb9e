"""Searches for a faster layout, and judges what it finds by running it."""
