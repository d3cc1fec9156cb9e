"""The wafer simulator."""
