"""Driving a simulator, alone or watched by the IDE."""
