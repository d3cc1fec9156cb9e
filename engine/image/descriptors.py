"""How the operands and options of a DSD operation are packed into 64-bit words.

A `mem1d_dsd`, `fabin_dsd` or `fabout_dsd` value is its operand word, so it fits a register. A `mem4d_dsd` value is
`MEM4D_BYTES` of memory: its word, then four u16 extents and four i16 strides, both innermost first and padded with 1
and 0. To use one as an operand, put the address of those extents in the word's EXTENT field.

Each name below is the position of a field's lowest bit. Fields are flags unless a width is given.
"""

MEM4D_BYTES = 24
ENDLESS = 0x7FFF
"""A fabric extent that never runs out."""

# What an operand is: 4 bits at FORM.
FORM = 56
UNUSED = 0
SCALAR = 1  # its bits are the low 32 of the word
POINTER = 2  # a destination at ADDRESS; a SCALAR first source then accumulates, as in @fadds(&sum, sum, dsd)
MEM1D = 3
MEM4D = 4
FABRIC_IN = 5
FABRIC_OUT = 6
FIFO = 7  # its number in the program is at ADDRESS
DSR = 8  # its number in the program is at ADDRESS

# Memory operands.
ADDRESS = 0  # 16 bits, in bytes
EXTENT = 16  # 16 bits, in elements; fabric operands have it too
STRIDE = 32  # 16 bits, signed, in elements of the operation that uses it, unless it is WIDE
INDEX_OFFSET = 48  # .wavelet_index_offset; FABRIC_OUT has it too
WIDE = 49  # its array's elements have 32 bits, and a 16-bit operation too steps by those
CIRCULAR = 50  # of a MEM1D: the stride is 1, and STRIDE has the number of elements after which it wraps around

# FIFO operands: 2 bits each, for what an operation does then.
WHEN_EMPTY = 32
WHEN_FULL = 34
TEST_OR_SUSPEND, TERMINATE, SUSPEND, FAULT = range(4)

# Fabric operands.
COLOR = 0  # 8 bits
QUEUE = 8  # 8 bits
UNNAMED = 0xFF  # as a COLOR or QUEUE: the descriptor does not give one
CONTROL = 32
CONTROL_TRANSFORM = 33
ADVANCE_SWITCH = 34
PACKED = 35  # two 16-bit elements a wavelet
ZERO_FIRST = 36
ZERO_SECOND = 37
PACKS_BY_DEFAULT = 38  # it names no SIMD mode, so the SDK decides
MESSAGE = 39  # of <message_passing>: a header comes first, and the last wavelet is a control wavelet
OWN_PRIORITY = 40  # 2 bits; a FIFO operand has it too
LOW, MEDIUM, HIGH = range(3)

# A message travels on one color. Its header has the receiver's x, its y, and the length.
MESSAGE_COLOR = 14
HEADER_Y = 12
HEADER_LENGTH = 24

# The options word, of an operation or of a DSR. A task or microthread field holds its ID plus 1, or 0 for none.
INDEX = 0  # 16 bits
ON_DONE_ACTIVATE = 16  # 8 bits
ON_DONE_UNBLOCK = 24  # 8 bits
ON_CONTROL_TASK = 32  # 8 bits: activated, or unblocked with ON_CONTROL_UNBLOCKS
MICROTHREAD = 40  # 8 bits
ASYNC = 48
ON_CONTROL = 49  # a control wavelet ends the operation
ON_CONTROL_UNBLOCKS = 50
SAVE_ADDRESS = 51
SINGLE_STEP = 52  # each operation moves one element and advances the DSR; @map is a loop of these
LINGERS = 53  # set by the simulator: its last element is only a wait for a control wavelet
TERMINATED = 54  # set by the simulator: it stopped short, and that counts as done
PLAIN = 55  # set by the simulator: none of the rarer forms and flags applies
PRIORITY = 56  # 2 bits
