"""The vendor-compatible Python APIs and tools, and the exporters."""
