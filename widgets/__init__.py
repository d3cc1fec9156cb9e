"""The panes of the IDE, each usable without the app."""
