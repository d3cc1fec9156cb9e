from meshwright.engine.hosts.sdk_layout import IntRectangle, IntVector

__all__ = ["IntRectangle", "IntVector"]
