"""Help with CSL and designs as they are typed. `workspace.py` is the way in."""
