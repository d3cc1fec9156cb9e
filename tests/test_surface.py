import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent


def test_all_that_was_released_is_still_offered_and_nothing_is_public_by_accident():
    script = ["exec", "--", sys.executable, "-P", TESTS / "support" / "surface.py"]
    offered = subprocess.check_output([sys.executable, "-m", "meshwright.ide.cli", *script], text=True).splitlines()
    released = (TESTS / "formats" / "1" / "surface.txt").read_text(encoding="utf-8").splitlines()
    assert "command run --max-cycles" in released
    assert sorted(set(released) - set(offered)) == []
    assert sorted(set(offered) - set(released)) == [], "docs/compatibility.md says how to pin a name that is meant"
