"""The design: its model, its file, and edits to it with undo."""
