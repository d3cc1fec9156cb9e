"""How long the host's links take. That time is kept off the wafer's clock, which would only step through it idle."""

from __future__ import annotations

from meshwright.engine.image.wafer import PlacedStream, WaferImage
from meshwright.engine.wafer.commands import CopyIn, CopyOut, Launch, Memcpy, StreamIn

_CHANNEL_IN, _CHANNEL_OUT = 1, 8
"""Cycles a word, in one channel."""
_PE_IN, _PE_OUT = 3, 60
"""Cycles for a PE to store or send an element of a copy."""


def command_cycles(image: WaferImage, command: Memcpy) -> int:
    """Channels share the rows out. Data comes in by the program's west edge, and leaves by its east."""
    costs, area = image.target.wafer.costs, image.memcpy or image.bounds
    if isinstance(command, Launch):
        return costs.launch
    rect, length = command.rect, command.length
    words = length * rect.width * min(rect.height, -(-area.height // image.channels))
    if isinstance(command, CopyIn | StreamIn):
        hops, in_channel, in_pe = rect.x + rect.width - area.x, words * _CHANNEL_IN, length * _PE_IN
    else:
        hops, in_channel, in_pe = area.x + area.width - rect.x, words * _CHANNEL_OUT, length * _PE_OUT
    # The wafer's own clock runs while a PE takes or gives the words of a stream.
    moving = max(in_channel, in_pe) if isinstance(command, CopyIn | CopyOut) else in_channel - length
    return costs.copy + hops * costs.hop + moving


def stream_cycles(image: WaferImage, stream: PlacedStream, words: int) -> int:
    """A stream enters or leaves by the nearer of the fabric's west and east edges."""
    x, costs = image.origin.x + stream.pe.x, image.target.wafer.costs
    hops = max(min(x, image.target.width - 1 - x), 0) + 1
    if not words:
        return 0
    return hops * costs.hop + words * (_CHANNEL_IN if stream.is_input else _CHANNEL_OUT)
