"""History, breakpoints, hang analysis and profiles."""
