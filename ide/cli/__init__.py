"""The command line. Commands import the engine only when they run, so that start-up is quick."""

from meshwright.ide.cli.app import main

__all__ = ["main"]
