"""The configuration registers that a simulated PE has, by word address. Any other address is a fault.

The first three are the hardware's (WSE-2's; WSE-3 is given the same). Those from `POSITION` on are ours, for the CSL
libraries: they lie past 16 bits, where no user's address can, and hold up to 64 bits.
"""

ROUTE = 0x7F20
"""+ color. Bits 0-4 outputs and 5-9 inputs, as `Direction`; 10 swap y; 11 swap x; 12-13 `PopMode`; 14 teardown."""
SWITCH = 0x7F40
"""+ color. A nibble for each of positions 1-3 (0-4 a direction's bit number, 5 invalid; +8 an input); bit 12 ring
mode; bits 13-14 the current position."""
QUEUE_PRIORITY = 0x7F58
"""+ input queue. Bits 8-9, the priority of a microthread that reads it, as in `descriptors`."""
QUEUE_PRIORITY_SHIFT = 8

TIMESTAMP_WORDS = 0xFF00
"""+ 0 to 2: the counter of `<time>`, for `tile_config.addresses`. The hardware's address is unpublished. Programs take
ours for a word address or for a byte address, so it and the next answer at half of it too."""
COUNTER_CONTROL = 0xFF10
"""Any bit runs the counter."""

POSITION = 0x10000
"""+ 4 * color + position. Bits 0-4 outputs and 5-9 inputs. Past position 0, an empty side keeps its value from the
position before, and 0 is an invalid position."""
FILTER = 0x10100
"""+ 8 * color + field, the fields being those of `routes.Filter` in order. Field `counter` is the live count."""
INPUT_QUEUE_COLOR = 0x10200
"""+ queue. Rebinding a queue that is not empty is a fault."""
OUTPUT_QUEUE_COLOR = 0x10210
INPUT_QUEUE_COUNT = 0x10220
"""+ queue; read only. The wavelets it holds."""
OUTPUT_QUEUE_COUNT = 0x10230
INPUT_QUEUE_ROOM = 0x10240
"""+ queue; read only. The wavelets it can still take."""
OUTPUT_QUEUE_ROOM = 0x10250

FABRIC_X = 0x10300
"""Read only, like FABRIC_Y and CYCLE."""
FABRIC_Y = 0x10301
CYCLE = 0x10302
TIMESTAMP = 0x10303
"""The counter of `<time>`."""
TIMESTAMP_ENABLED = 0x10304
"""Writing 1 clears and starts the counter; 0 stops it."""
TEARDOWN_PENDING = 0x10305
"""A bit for each color that a teardown command froze, activating task 29. Clearing a color's teardown bit clears it."""
FLUSH_REQUEST = 0x10306
"""Write n for input queue n or 8 + n for output queue n: once empty, it sets FLUSHED and activates task 29."""
FLUSHED = 0x10307
"""A bit for each flushed queue, numbered as above."""
HIGH_PRIORITY_TASKS = 0x10308
"""A bit for each task ID."""
COMMANDS_BLOCKED = 0x10309
"""Set by a launch. The PE takes no further host command until it writes 0."""
ACTIVE_PRNG = 0x1030A
PRNG_STATE = 0x1030B
"""Of the active generator."""
FILTERED_COLORS = 0x1030C
"""Read only. A bit for each color that has a filter."""
MESSAGING = 0x1030D
"""Whether the PE has `<message_passing>`."""
MESSAGE_HEADER = 0x1030E
"""Of the next message that it sends."""
MAIN_PRIORITY = 0x1030F
"""A `level` of `<tile_config>`'s `main_thread_priority`."""
