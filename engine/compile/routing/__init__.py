"""Finds paths for connections and streams."""
