"""Does for a Pilot what a watched run does."""

from meshwright.engine.runs.simulator import Halt


def go(pilot, simulator, move):
    """The stop that the move ends at, if any."""
    pilot.order(move)
    while pilot.moving:
        if pilot.searching or simulator.cycle < pilot.history.furthest or pilot.goal < simulator.cycle:
            pilot.revisit()
        elif pilot.advance(pilot.due()) is Halt.IDLE:
            pilot.goal = simulator.cycle
    pilot.history.save()
    return pilot.stop
