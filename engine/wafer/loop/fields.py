"""Where everything is in the loop's arrays: each name is an offset from the start of its record."""

from meshwright.engine.targets.spec import COLORS as COLORS

PAGE_SHIFT = 12  # in 32-bit words
LINE = 16  # words in a line of the processor's cache; PEs and slots start on one, so that a hop touches few
LAST_CYCLE = 2**31 - 2**24  # times are 32-bit; the margin is for the longest single operation

# Router ports, as bit numbers and as masks. Flipping bit 0 of a compass port's number gives the opposite one.
RAMP_PORT = 4
HOST_PORT = 5
PORTS = 6
RAMP = 1 << RAMP_PORT
HOST = 1 << HOST_PORT
ALL_PORTS = (1 << PORTS) - 1
HARDWARE_PORTS = ALL_PORTS ^ HOST

NO_TASK = 31  # every local and data task has a lower ID

# ---- The arena's header.
CYCLE = 0
FAULTED = 1
WARNED = 2
WHEEL_USED = 3  # a bit for each bucket that holds a core
COMMAND = 4  # the kind of memcpy command under way
COMMAND_UNPOSTED = 5
COMMAND_LEFT = 6  # PEs that have yet to finish it
COMMAND_X = 7
COMMAND_Y = 8
COMMAND_WIDTH = 9
COMMAND_HEIGHT = 10
COMMAND_LENGTH = 11
COMMAND_DETAIL = 12  # the bytes of an element, or a color
TIMED = 13  # some PE has started its counter
STILL_LAUNCHED = 14  # PEs that have not come to the end of their launch
READ_NEXT = (
    15  # the bytes a PE of a copy out that follows a launch or a stream and has not started, in COMMAND's rectangle
)
SETS = 16  # sets of PEs: the wheel's buckets, then the routers to visit in even and in odd cycles
BUCKETS = 32

LAUNCH, COPY_IN, COPY_OUT, STREAM_IN, STREAM_OUT = 1, 2, 3, 4, 5

# ---- A PE. Its router comes first; the rest is there only if it has a program.
INDEX = 0  # y * width + x
END = 1  # of the PE's records; its memory follows
AWAKE = 2  # a bit for each color that may be able to move, and FEEDS_AWAKE
PROGRAM = 3  # in `code`
FEED = 4  # the next to have its turn in the circle of output queues and host inputs
WARNING = 5  # the first only: a problem record
PROBLEM_CODE, PROBLEM_PC, PROBLEM_CYCLE, PROBLEM_A, PROBLEM_B = range(5)
LOAD = WARNING + 5  # for each port: wavelets sent
CONTENDED = LOAD + PORTS  # cycles that a wavelet lost the link to another color
BLOCKED = CONTENDED + PORTS  # cycles that a wavelet waited for the receiver
TURN = BLOCKED + PORTS  # the color with first claim on the link
SLOT = TURN + PORTS  # for each color
OFF_EDGE = SLOT + COLORS  # the ports that lead out of a memcpy program
ROUTER_SIZE = OFF_EDGE + 1
FEEDS_AWAKE = 1 << COLORS

PC = ROUTER_SIZE  # in `code`; 0 between tasks
BUSY_UNTIL = PC + 1
WINDOW = PC + 2  # register 0 of the current call, in `q`
FRAME = PC + 3
STACK_TOP = PC + 4
TASK = PC + 5  # the ID that runs or last ran; CONTROL_TASK and up, or LAUNCHED
ACTIVE = PC + 6
UNBLOCKED = PC + 7
HIGH_PRIORITY = PC + 8
ARRIVED = PC + 9  # a bit for each color whose input queue is not empty
LIVE = PC + 10  # a bit for each thread row in use; row 0 is the main thread's
THREADS_BLOCKED = PC + 11
THREADS = PC + 12
THREAD_ROWS = PC + 13
REGISTERS = PC + 14
DSRS = PC + 15
FIFOS = PC + 16
MEMORY_SIZE = PC + 17
STACK = PC + 18
FAULT = PC + 19  # a problem record
CLASH_SINCE = PC + 24  # cycle + 1 from which an operation has waited for its microthread
CARRY = PC + 25
COMMAND_STATE = PC + 26
COMMAND_DONE = PC + 27  # wavelets streamed so far
COMMAND_PASSED = PC + 28  # tasks that have gone ahead of the waiting command
COMMANDS_BLOCKED = PC + 29
LAST_RETURN = PC + 30  # where the last launched function ended
TEARDOWN_PENDING = PC + 31
FLUSH_WANTED = PC + 32
FLUSHED = PC + 33
TIMER_ON = PC + 34
TIMER = PC + 35  # its start while on, else its value
BUSY_CYCLES = PC + 36
PRNG = PC + 37
PRNG_STATE = PC + 38
PRNGS = 4
INPUT_COLOR = PRNG_STATE + PRNGS  # for each input queue; -1 if unbound
QUEUES = 8
OUTPUT = INPUT_COLOR + QUEUES  # the ring of each output queue, and last the one for DSDs that name none
LAST_WAVELET = OUTPUT + QUEUES + 1  # a copy of the last that the core took
TASK_BEGAN_AT = LAST_WAVELET + 5
TASK_ROW = TASK_BEGAN_AT + 1  # its function, in `code`
QUEUE_PRIORITIES = TASK_ROW + 1  # two bits for each input queue
IN_LAUNCH = QUEUE_PRIORITIES + 1  # until the end of the task that unblocks the commands
MESSAGING = IN_LAUNCH + 1
MESSAGE_HEADER = MESSAGING + 1
MESSAGE_TO = MESSAGING + 2  # the PE that the message at the head of its output queue is for
MESSAGE_FROM = MESSAGING + 3  # the PE whose message it is taking
POSTERS = MESSAGING + 4  # the first of the PEs that wait to send to it
NEXT_POSTER = MESSAGING + 5  # -1 at the end of that list, and 0 if it is on none
GUARDED = MESSAGING + 6  # a bit for each thread row whose memory is checked for races
UNJOINED = GUARDED + 1  # those of them that the task has started, and has had no news of
UNWRITTEN = GUARDED + 2  # its bits, if it has memory that starts with no value
RACE = GUARDED + 3  # problem records of their own, so that no other warning hides them
BLANK_READ = RACE + 5
OVERRUN = RACE + 10
LOST = RACE + 15  # a problem record: an operation's end activated a task that was active already
COUNTED_TO = RACE + 20  # the cycle up to which BUSY_CYCLES has counted
CORE_SIZE = RACE + 21
# With a race's address: the toucher writes; the operation writes; the operation has yet to get there.
RACE_WRITES, RACE_WRITTEN, RACE_DUE = 1 << 16, 1 << 17, 1 << 18

CONTROL_TASK, LAUNCHED = 64, 1024
COMMAND_WAITS, COMMAND_STREAMS = 1, 2

# ---- A ring of wavelets: a router's buffer for one color (a slot), an input or output queue, or a host port.
HEAD = 0
COUNT = 1
DEPTH = 2
ENTRIES = 3
OWNER = 4
COLOR = 5
TOTAL = 6  # wavelets that have entered
QUEUE = 7  # its number, or HOST_QUEUE; -1 for an input that no queue is bound to
NEXT_FEED = 8  # of an output queue or a host input
TASK_ID = 8  # of an input queue
ALERT = 9  # of a stream's port: the count at which the host wants to hear, or -1
READERS = 9  # of an input queue: the live operations that read it
RING_SIZE = 10
HOST_QUEUE = 9

# A slot is a ring with a route. It reuses the last three fields.
POPPED_AT = 7
PUSHED_AT = 8
WAITERS = 9  # the ports by which a sender has gone to sleep
RX = 10  # the ports that it accepts now
TX = 11
WANTS = 12  # within a cycle, the ports that it may send by
STALLED_SINCE = 13  # cycle + 1
NEXT = 14  # by port: the neighbor's slot, the input queue, the host's output
FILTER = NEXT + PORTS
SWAPPED = FILTER + 1  # it or its partner swaps colors
STALLED_ON = FILTER + 2
HOST_INPUT = FILTER + 3
MODE = FILTER + 4  # bits 10 to 14 of the route register, RING_MODE, and each position's INPUT_FLAG
CURRENT = FILTER + 5
POSITION = FILTER + 6  # four: each its outputs, and its inputs PORTS bits up
MOVED_AT = POSITION + 4  # cycle + 1 of the last command that moved its switch, and that wavelet's sender and tag
MOVED_BY, MOVED_TAG = MOVED_AT + 1, MOVED_AT + 2
SLOT_SIZE = MOVED_AT + 3
SWAP_Y, SWAP_X, POP_SHIFT, FROZEN, RING_MODE = 1 << 10, 1 << 11, 12, 1 << 14, 1 << 15
INPUT_FLAG = 16  # + 0 to 2: the top bit of a nibble of the switch register, which outlasts an invalid position

FILTER_KIND, COUNTER, LIMIT1, LIMIT2, LOWEST, HIGHEST, COUNTED, FILTER_CONTROL, FILTER_SIZE = range(9)

# A wavelet in a ring.
PAYLOAD = 0
TAG = 1
READY = 2  # the cycle from which it can be taken
SENDER = 3  # a PE's index, or -1 for the host
SENT = 4
WAVELET_SIZE = 5
IS_CONTROL = 1
MARKED = 2  # in an output queue: advance the switch after it; in a slot: it began a teardown
OUTPUTS_SHIFT, COLOR_SHIFT, INSTRUCTION_SHIFT = 2, 8, 13
COLOR_MASK, INSTRUCTION_MASK = 31, 2**18 - 1

# ---- A thread: a DSD operation under way. Its 64-bit fields are at even offsets.
OPTIONS = 0
THREAD_PC = 2
MICROTHREAD = 3  # -1 for none
LENGTH = 4
DONE = 5
STARTS_AT = 6
PARTIAL = 7  # the first half of a packed wavelet; of a message, whether its header has passed
THIRD = 8  # the scalar of a multiply-add
OPERATION = 9
STALLED = 10  # cycle + 1 from which it has waited
SETUP = 11  # cycles to load its descriptors and issue it
BEGAN = 12
RIVALS = 13  # the guarded rows whose memory may meet its own
BLIND_TO = 14  # those of them that it was started with no news of
PAUSE = 15  # cycles between its elements, under jitter
OPERANDS = 16  # the destination and two sources
WORD = 0
SHAPE = 2  # of a mem4d: four extents and four strides, 16 bits each
CIRCLE_HEAD = 2  # of a circular buffer: the element that it starts at
SKIPPED = 6  # elements that a single-step DSR has already given
PLACE = 7  # the ring or FIFO; in a DSR, unused
SOURCE_DSR = 8
WIDTH = 9  # bytes an element
LOW, HIGH = 10, 11  # the bytes of memory that it spans, where those are checked
OPERAND_SIZE = 12
THREAD_SIZE = OPERANDS + 3 * OPERAND_SIZE
DSR_OPTIONS = 8
DSR_SIZE = 10

FIFO_ADDRESS, FIFO_BYTES, FIFO_HEAD, FIFO_FILL, READ_LENGTH, WRITE_LENGTH = range(6)
ON_PUSH, ON_POP, WANTS_DATA, WANTS_ROOM, FIFO_SIZE = range(6, 11)

# ---- The header of `code`.
GRID_WIDTH, SET_SIZE, SUMMARY_SIZE, PES, OWNS_COLORS = range(5)
HOP_COST, RAMP_COST, DISPATCH_COST, BRANCH_COST, DESCRIPTOR_COST, RETURN_COST = range(5, 11)
LAUNCH_COST, COPY_COST, TEARDOWN_COST = range(11, 14)
PACKS = 14  # 16-bit elements go two to a wavelet by default
DISCARDS = 15  # a route with no outputs takes wavelets
ORIGIN_X, ORIGIN_Y = 16, 17
CLOCK_FACTOR = 18  # of what the timestamp counters read
JITTER = 19  # a seed, or 0
INPUT_DEPTH = 20
VECTOR_OPS = INPUT_DEPTH + QUEUES  # for each: the bytes of its three operands, and its elements a cycle
VECTOR_LANES, VECTOR_PAIRED_LANES, VECTOR_OP_SIZE = 3, 4, 5
FETCH_AHEAD = 10  # PEs; the table of PEs is this much longer than the grid

# A program.
FIRST_INSTRUCTION, FUNCTIONS, HALF, REGISTER_COUNT, DSR_COUNT, FIFO_COUNT, WATCH_START, WATCH_END = range(8)
EXPORT = 8  # what the command under way names here: a function, an address or -1
EXPORT_INDIRECT = 9
SYMBOLS, SYMBOL_COUNT = 10, 11  # each global's start << 32 | its end, in order
CONTROL_OFFSET = 12  # for each input queue
TASK_FUNCTION = CONTROL_OFFSET + QUEUES  # for each ID, or -1
DATA_TASKS = TASK_FUNCTION + 32
CONTROL_FUNCTION = DATA_TASKS + 1
CONTROL_IDS = 128
PROGRAM_SIZE = CONTROL_FUNCTION + CONTROL_IDS
FUNCTION_START, FUNCTION_REGISTERS, FUNCTION_FRAME, FUNCTION_RUNS, FUNCTION_SPENT, FUNCTION_SIZE = range(6)

# An instruction.
OP, KIND, RESULT, IN_REGISTER, COST, A, B, C, D, E, BREAKPOINT, SPENT, LOST_TO_BANKS = range(13)
ELEMENTS = 13  # that a DSD operation has moved
BANK_PAIR = 14  # the addresses of two sources that met in a bank
INSTRUCTION_SIZE = 15

# ---- `probe`.
UNTIL, BUDGET, LOOKAHEAD, WORK, ATTENTION, HIT, ARMED, WATCHED_COLORS, WATCHED_PORTS, PROFILE_FROM = range(10)
LOGGED = 10
HIT_ROOM = 11  # hits are logged only up to here, which leaves room for the events that must not be lost
WRITER = 12  # the instruction being run, for a watch to name; 0 for the host
FLOW_PE, FLOW_AT, FLOW_ROOM, FLOW_COUNT = range(13, 17)  # the PE whose writes are kept, and their ring
LOG = 17
EVENT_KIND, EVENT_PE, EVENT_CYCLE, EVENT_PC, EVENT_VALUE, EVENT_SIZE = range(6)
PRINTED, THREAD_RESUMED, THREAD_ENDED, TASK_ENDED, TASK_BEGAN, THREAD_BEGAN, THREAD_STALLED = range(7)
FED = 7  # a task began or an operation resumed with a wavelet; its value is that wavelet's origin
HIT_LINE, HIT_WRITE, HIT_WAVELET, HIT_TASK, HIT_NOT_FINITE = 8, 16, 32, 64, 128  # kinds of event, and bits of ARMED
MAIN_THREAD = -1  # as a traced event's value, which is otherwise a microthread
LOG_BATCH = 4096
EVENTS_PER_CYCLE = 48  # the most that one PE can log

WATCH_BREAK, WATCH_TRACE = 1, 2

# A wavelet's origin: when it was sent, one more than its sender's index, and the low bits of the instruction's number.
ORIGIN_SENDER_SHIFT, ORIGIN_CYCLE_SHIFT = 11, 31
# A write. Its target and sources are addresses in memory, or the places below; a source may also be -1 - an origin.
WRITE_CYCLE, WRITE_PC, WRITE_TARGET, WRITE_BYTES, WRITE_VALUE, WRITE_SOURCES = range(6)
WRITE_VALUES, WRITE_SIZE = 8, 11
AT_REGISTER, AT_SCALAR, AT_FABRIC, AT_HOST, AT_TASK = 1 << 40, 2 << 40, 3 << 40, 4 << 40, 5 << 40

# ---- Faults, which stop the run, and warnings.
(
    BAD_ADDRESS,
    MISALIGNED,
    INDEX_WRITE,
    DIVIDE_BY_ZERO,
    ASSERTION,
    STACK_OVERFLOW,
    BAD_FUNCTION,
    BAD_TASK,
    UNBOUND_CONTROL_TASK,
    BAD_REGISTER,
    BAD_DESCRIPTOR,
    UNBOUND_INPUT,
    UNBOUND_OUTPUT,
    TWO_FABRIC_INPUTS,
    MICROTHREAD_CLASH,
    REBOUND_QUEUE,
    BAD_COPY,
    NO_STREAM,
    INDEX_READ,
    COLLISION,
    QUEUE_SHARED,
    MICROTHREAD_REUSED,
    EARLY_READ,
    CONTROL_AS_DATA,
    DSR_IN_USE,
    LATE_WRITE,
    FIFO_FAULT,
    BAD_MESSAGE,
    MEMORY_RACE,
    READS_UNWRITTEN,
    LEAVES_ARRAY,
    LOST_ACTIVATION,
) = range(1, 33)
