"""The layout compiler: a design in, an image out."""
