"""Explains a hang: the root cause first, then the chain from it to the host, then everyone else who waits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import networkx as nx
import numpy as np

from meshwright.engine.diagnostics import Diagnostic, Note, Severity, describe_pes, fold, plural
from meshwright.engine.geometry import Point
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import need_of
from meshwright.engine.wafer.debug.causes import Finding, HostCall, Jam, Node, Operation, Rank
from meshwright.engine.wafer.debug.stranded import still_launched, stranded_wavelets, waiting_operations
from meshwright.engine.wafer.debug.waits import Key, Waits, sample
from meshwright.engine.wafer.host import HostSide
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import UNLIMITED

_MOST_CAUSES = 3
_MOST_GROUPS = 5
_CHAIN_LINKS = 6
_CYCLE_LINKS = 16


def explain_hang(arena: Arena, host: HostSide, awaited: Sequence[int]) -> list[Diagnostic]:
    """With nothing awaited, it is of the PEs that are stuck."""
    waits = Waits(arena, host, map(HostCall, awaited) if awaited else _other_waiters(arena))
    causes = _causes(waits)
    if not causes or causes[0][0].rank >= Rank.BLOCKED:
        # Nothing that the host depends on is plainly wrong, so look also at what else is stuck.
        waits.explore(_other_waiters(arena))
        causes = _causes(waits)
    while all(cause.rank is Rank.GUESS for cause, _ in causes) and waits.explore_further():
        causes = _causes(waits)  # a cycle is seen only once the search has gone all the way round it
    host_note = waits.describe(HostCall(awaited[0])) if awaited else Note("the host waits only for the wafer to rest")
    assert host_note is not None
    found = [
        Diagnostic(Severity.ERROR, f"hang-{c.code}", c.message, c.span, (c.pe,), arena.cycle, c.notes, c.waits)
        for c in _distinct(waits, causes, host_note)
    ]
    unexplained = Diagnostic(Severity.ERROR, "hang", f"nothing moves, and {host_note.message}", host_note.span)
    return [*(found or [unexplained]), *_victims(arena, waits)]


def explain_leftovers(arena: Arena, host: HostSide) -> list[Diagnostic]:
    """Warnings for a run that ended well."""
    found = []
    unfinished = [each for each in waiting_operations(arena) if not _is_idle_relay(arena, each.example)]
    if unfinished and not host.issued:  # such a host cannot hang, so this is how its program does
        found += [replace(each, severity=Severity.WARNING) for each in explain_hang(arena, host, []) if each.is_error]
    for group in unfinished[:_MOST_GROUPS]:
        waits = Waits(arena, host, [group.example])
        link = waits.describe(group.example)
        assert link is not None
        causes = _causes(waits)[:1] if host.issued else []  # otherwise the cause has been given above
        notes = tuple(Note(cause.message, cause.span, cause.pe) for cause, _ in causes)
        message = f"the run stops with an operation unfinished: {link.message}"
        found.append(Diagnostic(Severity.WARNING, "left-waiting", message, link.span, group.pes, arena.cycle, notes))
    for each in stranded_wavelets(arena)[:_MOST_GROUPS]:
        message = f"the run stops with {plural(each.wavelets, 'wavelet')} on color {each.color} undelivered"
        span = arena.wavelets(each.rings[0], 1)[0].span
        found.append(Diagnostic(Severity.WARNING, "undelivered", message, span, each.pes, arena.cycle))
    if len(blocked := still_launched(arena)):
        span = arena.span(int(arena.w[blocked[0] + F.LAST_RETURN]))
        message = "the run stops before a launched function has led to unblock_cmd_stream()"
        found.append(Diagnostic(Severity.WARNING, "left-blocked", message, span, arena.points(blocked), arena.cycle))
    return fold(found)


def _is_idle_relay(arena: Arena, operation: Operation) -> bool:
    """An endless operation that has passed on all it was given, as the stages of a correct pipeline have."""
    need = need_of(arena, *operation)
    return bool(arena.w[operation.thread + F.LENGTH] == UNLIMITED and need and not need.writes)


def _other_waiters(arena: Arena) -> Iterator[Node]:
    yield from (group.example for group in waiting_operations(arena))
    for each in stranded_wavelets(arena):
        jams = np.array(each.jams, np.int64)
        yield from map(Jam, sample(jams, arena.w[arena.w[jams + F.OWNER] + F.PROGRAM]))


def _causes(waits: Waits) -> list[tuple[Finding, list[Key]]]:
    """Each with the path that leads to it; the surest first, and of those the furthest from the host."""
    graph = waits.graph
    parents: dict[Key, Key | None] = {}
    depths: dict[Key, int] = {}
    for starts in waits.searches:
        frontier = [start for start in starts if start not in parents]
        parents |= dict.fromkeys(frontier)
        depths |= dict.fromkeys(frontier, 0)
        for key in frontier:
            for target in graph[key]:
                if target not in parents:
                    parents[target], depths[target] = key, depths[key] + 1
                    frontier.append(target)

    def path_to(key: Key | None) -> list[Key]:
        path = []
        while key is not None:
            path.append(key)
            key = parents[key]
        return path

    found = [(node, (name, node)) for name, node in graph if isinstance(node, Finding)]
    sure = nx.subgraph_view(graph, filter_edge=lambda a, b: bool(graph[a][b]["sure"]))
    for members in nx.strongly_connected_components(sure):
        if any(isinstance(node, Operation) for _, node in members) and len(members) > 1:
            entry = min(members, key=lambda key: (depths[key], key))
            loop = [edge[0] for edge in nx.find_cycle(nx.DiGraph(sure.subgraph(members)), entry)]
            found += [(cycle, entry) for cycle in _cycle(waits, loop)]
    found.sort(key=lambda each: (each[0].rank, -depths[each[1]] if each[0].rank < Rank.BLOCKED else depths[each[1]]))
    return [(finding, path_to(key)[1:]) for finding, key in found[:64]]


def _cycle(waits: Waits, loop: list[Key]) -> Iterator[Finding]:
    links = [link for _, node in loop if (link := waits.describe(node))]
    pes = tuple(dict.fromkeys(link.pe for link in links if link.pe))
    if pes:
        full = any(isinstance(node, Jam) for _, node in loop)
        who = f"{describe_pes(pes)} {'wait for each other' if len(pes) > 1 else 'waits for itself'}"
        reason = "; the queues between are full, and finite" if full else ""
        notes = links if len(links) <= _CYCLE_LINKS else _fold_alike(links)
        ring = _pairs([link.pe for link in (*links, links[0]) if link.pe])
        yield Finding(Rank.CYCLE, "cycle", f"deadlock: {who}{reason}", pes[0], links[0].span, tuple(notes), ring)


def _distinct(waits: Waits, causes: list[tuple[Finding, list[Key]]], host_note: Note) -> Iterator[Finding]:
    """The surest cause, and others as sure that are of another kind, or elsewhere."""
    seen: list[Finding] = []
    for cause, path in causes:
        if cause.rank > causes[0][0].rank or len(seen) == _MOST_CAUSES:
            return
        if any(cause.code == each.code and (cause.span == each.span or cause.pe == each.pe) for each in seen):
            continue
        seen.append(cause)
        links = [link for _, node in path if (link := waits.describe(node)) and link not in cause.notes]
        chain = [cause.pe, *(link.pe for link in links if link.pe)]
        if not (path and isinstance(path[-1][1], HostCall)):
            links.append(host_note)
        links = _fold_alike(links)
        if len(links) > _CHAIN_LINKS:
            links[_CHAIN_LINKS - 2 : -1] = [Note(f"… and {len(links) - _CHAIN_LINKS + 1:,} more, each waiting in turn")]
        yield cause._replace(notes=(*cause.notes, *links), waits=cause.waits + _pairs(chain[::-1])[::-1])


def _pairs(chain: list[Point]) -> tuple[tuple[Point, Point], ...]:
    return tuple((waiter, awaited) for waiter, awaited in pairwise(chain) if waiter != awaited)


def _fold_alike(links: list[Note]) -> list[Note]:
    folded = []
    for _, run in groupby(links, lambda link: link.span):
        first, *rest = run
        if len(rest) > 2:
            rest = [Note(f"{len(rest) - 1:,} more PEs wait on this line, each in turn", first.span), rest[-1]]
        folded += [first, *rest]
    return folded


def _victims(arena: Arena, waits: Waits) -> Iterator[Diagnostic]:
    groups = waiting_operations(arena)
    if not groups:
        return
    notes = []
    for group in groups[:_MOST_GROUPS]:
        link = waits.describe(group.example)
        assert link is not None
        more = f" (and {plural(len(group.pes) - 1, 'more PE')})" if len(group.pes) > 1 else ""
        notes.append(link._replace(message=link.message + more))
    if len(groups) > _MOST_GROUPS:
        notes.append(Note(f"… and others on {plural(len(groups) - _MOST_GROUPS, 'more line')}"))
    pes = tuple(dict.fromkeys(pe for group in groups for pe in group.pes))
    message = f"in all, {plural(len(pes), 'PE')} {'is' if len(pes) == 1 else 'are'} left waiting"
    yield Diagnostic(Severity.HINT, "hang-waiting", message, None, pes, arena.cycle, tuple(notes))
