from meshwright.engine.hosts.debug_util import debug_util

__all__ = ["debug_util"]
