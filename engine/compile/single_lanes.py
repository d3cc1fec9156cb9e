"""Paths for a few lanes that must split up, because there is no room for them to turn side by side."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.rects import grown, union
from meshwright.engine.compile.search import WALL, Costs, End, Path, ribbon
from meshwright.engine.geometry import COMPASS, Point, Rect

MAX_LANES = 16
_MAX_FLOW_PES = 1500


def together(source: End, destination: End, costs: Costs, area: Rect) -> list[Path] | None:
    """The cheapest paths near the ports that share no PE: a minimum-cost flow, if it keeps the lanes in order.

    Between the ports, where no lane can pass behind one, it nearly always does; so that is tried first.
    """
    between = union(source.rect, destination.rect)
    window = grown(between, source.rect.area // 2 + 1).intersect(area)
    return _flow(source, destination, costs, between) or _flow(source, destination, costs, window)


def _flow(source: End, destination: End, costs: Costs, window: Rect) -> list[Path] | None:
    if window.area > _MAX_FLOW_PES:
        return None
    import networkx as nx

    prices, starts, ends = costs(window), list(source.rect.points()), list(destination.rect.points())
    free = {pe: price for pe, price in zip(window.points(), prices.ravel().tolist(), strict=True) if price < WALL}
    graph: nx.DiGraph[Any] = nx.DiGraph()
    graph.add_nodes_from(((pe, "out") for pe in starts), demand=-1)
    graph.add_nodes_from(((pe, "in") for pe in ends), demand=1)
    graph.add_edges_from(((pe, "in"), (pe, "out"), {"capacity": 1, "weight": price}) for pe, price in free.items())
    for pe in (*starts, *free):
        for side in (side for side in COMPASS if pe in free or not side & source.closed):
            if (to := pe.toward(side)) in free or (to in ends and not side.opposite & destination.closed):
                graph.add_edge((pe, "out"), (to, "in"), capacity=1)
    try:
        flow = nx.min_cost_flow(graph)
    except nx.NetworkXUnfeasible:
        return None
    paths = [_follow(flow, start, free) for start in starts]
    return paths if [path[-1] for path in paths] == ends else None


def one_by_one(source: End, destination: End, costs: Costs, area: Rect, order: int) -> list[Path] | None:
    """`order` is 1 to start with the first lane, or -1 with the last."""
    paths: list[Path] = []

    def with_lanes(window: Rect) -> NDArray[np.int64]:
        prices = costs(window)
        for x, y in (pe for path in paths for pe in path if window.contains(pe)):
            prices[y - window.y, x - window.x] = WALL
        return prices

    both = union(source.rect, destination.rect)
    for start, end in list(zip(source.rect.points(), destination.rect.points(), strict=True))[::order]:
        ends = source._replace(rect=Rect(*start, 1, 1)), destination._replace(rect=Rect(*end, 1, 1))
        if not (found := ribbon(*ends, with_lanes, area, around=both)):
            return None
        paths += found
    return sorted(paths)


def _follow(flow: Any, start: Point, free: dict[Point, int]) -> Path:
    path = [start]
    while len(path) == 1 or path[-1] in free:
        path.append(next(to for (to, _), amount in flow[path[-1], "out"].items() if amount))
    return tuple(path)
