"""Runs a design over combinations of parameter values and targets."""
