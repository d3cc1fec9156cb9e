"""The panes and drawings of the debugger."""
