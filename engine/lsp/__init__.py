"""The language service, for any editor that speaks the Language Server Protocol."""
