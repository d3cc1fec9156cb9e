"""The design model, its file, and edits with undo."""
