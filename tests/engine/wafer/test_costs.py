from support.wafer_timings import timings

# The vendor's linker happened to keep these two arrays in different banks; we lay them back to back.
LINKER_LUCK = ("f32 saxpy of 64, arrays back to back", "wse2")


def test_single_operations_are_within_a_tenth_of_the_recorded_cycles(tmp_path):
    measured = list(timings(tmp_path))
    assert len(measured) == 33
    assert [each for each in measured if abs(each.error) > 0.1 and each[:2] != LINKER_LUCK] == []
