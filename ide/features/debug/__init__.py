"""The debugger: hangs, breakpoints and watches, stepping, heat maps, the timeline and the profile."""
