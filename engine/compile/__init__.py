"""The layout compiler: from a design to an image, by placement, routing and color allocation."""
