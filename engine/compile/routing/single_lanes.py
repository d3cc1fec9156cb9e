"""Paths for a few lanes that must split up, because there is no room for them to turn side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from meshwright.engine.compile.rects import grown, union
from meshwright.engine.compile.routing.ribbons import Prices, Search, ribbon
from meshwright.engine.compile.wires import Path, detour
from meshwright.engine.geometry import COMPASS, Point, Rect

_MAX_LANES = 16
_QUICK_FLOW_PES, _MAX_FLOW_PES = 100, 1500
"""A flow over many PEs is slow to find, so it is the last thing tried."""


def in_order(search: Search) -> Iterator[list[Path] | None]:
    """The lanes go side by side, unless splitting them saves more than two hops a lane."""
    side_by_side, lanes = ribbon(search), search.source.rect.area
    if not 1 < lanes <= _MAX_LANES:
        yield side_by_side
        return
    if not side_by_side or detour(side_by_side) > 2 * lanes:
        apart = _together(search, _QUICK_FLOW_PES)
        if apart and (not side_by_side or detour(apart) + 2 * lanes < detour(side_by_side)):
            yield apart
    yield side_by_side
    yield from (_one_by_one(search, order) for order in (1, -1))
    yield _together(search, _MAX_FLOW_PES)


def _pairs(search: Search) -> list[tuple[Point, Point]]:
    ends = list(search.destination.rect.points())[:: -1 if search.backward else 1]
    return list(zip(search.source.rect.points(), ends, strict=True))


def _together(search: Search, most_pes: int) -> list[Path] | None:
    """The cheapest paths near the ports that share no PE: a minimum-cost flow, if it keeps the lanes in order.

    Between the ports, where no lane can pass behind one, it nearly always does; so that is tried first.
    """
    between = union(search.source.rect, search.destination.rect)
    window = grown(between, search.source.rect.area // 2 + 1).intersect(search.area)
    return next(filter(None, (_flow(search, each) for each in (between, window) if each.area <= most_pes)), None)


def _flow(search: Search, window: Rect) -> list[Path] | None:
    import networkx as nx

    prices = search.prices(window)
    starts, ends = zip(*_pairs(search), strict=True)
    cells = zip(window.points(), prices.pes.ravel().tolist(), prices.walls.ravel().tolist(), strict=True)
    free = {pe: price for pe, price, is_wall in cells if not is_wall}
    graph: nx.DiGraph[Any] = nx.DiGraph()
    graph.add_nodes_from(((pe, "out") for pe in starts), demand=-1)
    graph.add_nodes_from(((pe, "in") for pe in ends), demand=1)
    graph.add_edges_from(((pe, "in"), (pe, "out"), {"capacity": 1, "weight": price}) for pe, price in free.items())
    for pe in (*starts, *free):
        for side in (side for side in COMPASS if pe in free or side not in search.source.closed):
            if (to := pe.toward(side)) in free or (to in ends and side.opposite not in search.destination.closed):
                graph.add_edge((pe, "out"), (to, "in"), capacity=1)
    try:
        flow = nx.min_cost_flow(graph)
    except nx.NetworkXUnfeasible:
        return None
    paths = [_follow(flow, start, free) for start in starts]
    return paths if tuple(path[-1] for path in paths) == ends else None


def _one_by_one(search: Search, order: int) -> list[Path] | None:
    """`order` is 1 to start with the first lane, or -1 with the last."""
    paths: list[Path] = []

    def with_lanes(window: Rect) -> Prices:
        prices = search.prices(window)
        for x, y in (pe for path in paths for pe in path if window.contains(pe)):
            prices.walls[y - window.y, x - window.x] = True
        return prices

    both = union(search.source.rect, search.destination.rect)
    for start, end in _pairs(search)[::order]:
        ends = search.source._replace(rect=Rect(*start, 1, 1)), search.destination._replace(rect=Rect(*end, 1, 1))
        if not (found := ribbon(Search(*ends, False, with_lanes, search.area), around=both)):
            return None
        paths += found
    return sorted(paths)


def _follow(flow: Any, start: Point, free: dict[Point, int]) -> Path:
    path = [start]
    while len(path) == 1 or path[-1] in free:
        path.append(next(to for (to, _), amount in flow[path[-1], "out"].items() if amount))
    return tuple(path)
