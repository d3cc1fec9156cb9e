"""Designs and blocks that ship with the package."""
