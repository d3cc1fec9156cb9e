"""The CSL compiler."""
