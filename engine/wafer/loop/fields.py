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
CYCLE = 0  # inside the loop, see NOW
FAULTED = 1
WARNED = 2
LAUNCHES_OVER = 3  # STILL_LAUNCHED was 0
COMMAND = 4  # the kind of memcpy command under way
COMMAND_UNPOSTED = 5
COMMAND_X = 6
COMMAND_Y = 7
COMMAND_WIDTH = 8
COMMAND_HEIGHT = 9
COMMAND_LENGTH = 10
COMMAND_DETAIL = 11  # the bytes of an element, or a color
TIMED = 12  # some PE has started its counter; any thread writes it
READ_NEXT = 13  # the bytes a PE of a copy out that follows a launch or a stream and has not started
HOST_CYCLES = 14  # 64 bits: what the memcpy commands so far have taken on the host's links
# Any thread writes these, and `step.publish` reads them.
COMMAND_LEFT = 16  # PEs that have yet to finish it
STILL_LAUNCHED = 17  # PEs that have not come to the end of their launch
FAULT_MET, HOST_CALLED = 18, 19
STRIPS = 32

# ---- A strip. Its sets are the routers to visit in each of the next few cycles, the buckets of the cores' wheel, and
# the cores that are due some turns of the wheel ahead.
ROUTER_SETS, BUCKETS = 4, 32
SLEEPERS = ROUTER_SETS + BUCKETS
SETS = SLEEPERS + 1
WHEEL = 0  # a bit for each bucket that holds a core
ALARM = 1  # the cycle in which the sleepers are next looked at, or 0
SUMMARY = 2  # for each set: a bit for each word of its bits that is not 0, counted modulo 32
BITS = SUMMARY + SETS  # for each 32 PEs: a word for each set

LAUNCH, COPY_IN, COPY_OUT, STREAM_IN, STREAM_OUT = 1, 2, 3, 4, 5

# ---- A PE. Its router comes first; the rest is there only if it has a program.
INDEX = 0  # y * width + x
PROGRAM = 1  # in `code`
AWAKE = 2  # for each of the routers' sets: a bit for each color that may be able to move, and FEEDS_AWAKE
BITS_AT = AWAKE + ROUTER_SETS  # its words in its strip
END = BITS_AT + 1  # of the PE's records; its memory follows
LOAD = END + 1  # for each port: wavelets sent
FEED = LOAD + PORTS  # the next to have its turn in the circle of output queues and host inputs
LINK_SHARERS = FEED + 1  # a bit for each color that may have an output in common with another
SLOT = FEED + 2  # for each color
TURN = SLOT + COLORS  # for each port: the color with first claim on the link
CONTENDED = TURN + PORTS  # cycles that a wavelet lost the link to another color
BLOCKED = CONTENDED + PORTS  # cycles that a wavelet waited for the receiver
WARNING = BLOCKED + PORTS  # the first only: a problem record
PROBLEM_CODE, PROBLEM_PC, PROBLEM_CYCLE, PROBLEM_A, PROBLEM_B = range(5)
OFF_EDGE = WARNING + 5  # the ports that lead out of a memcpy program
ROUTER_SIZE = OFF_EDGE + 1
FEEDS_AWAKE = 1 << COLORS

# What every visit to a core needs comes first.
PC = ROUTER_SIZE  # in `code`; 0 between tasks
BUSY_UNTIL = PC + 1
WINDOW = PC + 2  # register 0 of the current call, in `q`
LIVE = PC + 3  # a bit for each thread row in use; row 0 is the main thread's
THREADS = PC + 4
THREADS_BLOCKED = PC + 5
COMMAND_STATE = PC + 6
MEMORY_SIZE = PC + 7
BUSY_CYCLES = PC + 8
COUNTED_TO = PC + 9  # the cycle up to which BUSY_CYCLES has counted
ARRIVED = PC + 10  # a bit for each color whose input queue is not empty
GUARDED = PC + 11  # a bit for each thread row whose memory is checked for races
UNWRITTEN = PC + 12  # its bits, if it has memory that starts with no value
FLUSH_WANTED = PC + 13
MESSAGING = PC + 14
TURN_AT = PC + 15  # the cycle from which its operations may move again
RANKED = PC + 16  # not 0 once a microthread has had a priority
TAKEN_TO = PC + 17  # the cycle up to which its operations have used the core
FAULT = PC + 18  # a problem record
LAST_WAVELET = FAULT + 5  # a copy of the last that the core took
GUARDED_WRITES = LAST_WAVELET + 5  # the lowest address that a guarded row may write, and the one past the highest
GUARDED_READS = GUARDED_WRITES + 2
UNMEASURED = GUARDED_READS + 2  # the rows that touch memory outside their operands' spans
ACTIVE = UNMEASURED + 1
UNBLOCKED = ACTIVE + 1
UNJOINED = ACTIVE + 2  # the guarded rows that the task has started, and has had no news of
FRAME = ACTIVE + 3
STACK_TOP = ACTIVE + 4
TASK = ACTIVE + 5  # the ID that runs or last ran; CONTROL_TASK and up, or LAUNCHED
HIGH_PRIORITY = ACTIVE + 6
REGISTERS = ACTIVE + 7
STACK = ACTIVE + 8
TASK_BEGAN_AT = ACTIVE + 9
TASK_ROW = ACTIVE + 10  # its function, in `code`
IN_LAUNCH = ACTIVE + 11  # until the end of the task that unblocks the commands
COMMANDS_BLOCKED = ACTIVE + 12
THREAD_ROWS = ACTIVE + 13
DSRS = ACTIVE + 14
FIFOS = ACTIVE + 15
CLASH_SINCE = ACTIVE + 16  # cycle + 1 from which an operation has waited for its microthread
COMMAND_DONE = ACTIVE + 17  # wavelets streamed so far
LAST_RETURN = ACTIVE + 18  # where the last launched function ended
TEARDOWN_PENDING = ACTIVE + 19
ANNEX = ACTIVE + 20
MAIN_PRIORITY = ACTIVE + 21
QUEUE_PRIORITIES = ACTIVE + 22  # two bits for each input queue
HOST_SEEN = (ACTIVE + 24) & ~1  # 64 bits: HOST_CYCLES when it last took a command, which its counter includes
INPUT_COLOR = HOST_SEEN + 2  # for each input queue; -1 if unbound
QUEUES = 8
OUTPUT = INPUT_COLOR + QUEUES  # the ring of each output queue, and last the one for DSDs that name none
CORE_SIZE = OUTPUT + QUEUES + 1

# ---- A core's annex: what few programs ever write. The annexes follow all the PEs, and until then take no memory.
RACE, BLANK_READ, OVERRUN = 0, 5, 10  # problem records of their own, so that no other warning hides them
LOST = 15  # a problem record: an operation's end activated a task that was active already
CARRY = 20
COMMAND_PASSED = 21  # tasks that have gone ahead of the waiting command
FLUSHED = 22
TIMER_ON = 23
TIMER = 24  # 64 bits: its start while on, else its value
MESSAGE_HEADER = 26
MESSAGE_TO = 27  # the PE that the message at the head of its output queue is for
MESSAGE_FROM = 28  # the PE whose message it is taking
POSTERS = 29  # the first of the PEs that wait to send to it
NEXT_POSTER = 30  # -1 at the end of that list, and 0 if it is on none
PRNG = 31
PRNG_STATE = 32  # only in a program that may use it does it start as the seed
PRNGS = 4
ANNEX_SIZE = PRNG_STATE + PRNGS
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
OPEN = 10  # RX, if that is one port and the slot neither filters nor swaps; else 0
TX = 11
STALLED_SINCE = 12  # cycle + 1
RX = 13  # the ports that it accepts now
REROUTED_AT = 14  # the last cycle in which a wavelet changed the route
SWAPPED = 15  # it or its partner swaps colors
NEXT = 16  # by port: the neighbor's slot, the input queue, the host's output
FILTER = NEXT + PORTS
WANTS = FILTER + 1  # within a cycle, the ports that it may send by
SLOT_ENTRIES = FILTER + 2  # its wavelets lie between what every hop needs and the rest, if they fit
DEEPEST_SLOT = 4
HOST_INPUT = SLOT_ENTRIES + DEEPEST_SLOT * 5
MODE = HOST_INPUT + 1  # bits 10 to 14 of the route register, RING_MODE, and each position's INPUT_FLAG
CURRENT = HOST_INPUT + 2
POSITION = HOST_INPUT + 3  # four: each its outputs, and its inputs PORTS bits up
MOVED_AT = POSITION + 4  # cycle + 1 of the last command that moved its switch, and that wavelet's sender and tag
MOVED_BY, MOVED_TAG = MOVED_AT + 1, MOVED_AT + 2
RX_BEFORE = MOVED_AT + 3  # as it was when the cycle REROUTED_AT began
GRANT = RX_BEFORE + 1  # of several inputs, the one whose turn it is, as a mask
CLAIMS, CLAIMED_AT = GRANT + 1, GRANT + 2  # those that had a wavelet for it, and in which cycle
STALLED_ON = GRANT + 3
SLOT_SIZE = GRANT + 4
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
GRID_WIDTH, STRIP_SIZE, STRIP_WORDS, PES, OWNS_COLORS = range(5)
HOP_COST, RAMP_COST, DISPATCH_COST, DESCRIPTOR_COST, RETURN_COST, TEARDOWN_COST, WAVELET_COST = range(5, 12)
PACKS = 14  # 16-bit elements go two to a wavelet by default
DISCARDS = 15  # a route with no outputs takes wavelets
ORIGIN_X, ORIGIN_Y = 16, 17
CLOCK_FACTOR = 18  # of what the timestamp counters read
JITTER = 19  # a seed, or 0
STRIP_COUNT = 20
PERIOD = 21  # cycles between two calls of `step.publish`; a power of two
HAS_MESSAGES = 22  # they go from any PE to any other
INPUT_DEPTH = 23
VECTOR_OPS = INPUT_DEPTH + QUEUES  # for each: the bytes of its three operands, and its elements a cycle
VECTOR_LANES, VECTOR_PAIRED_LANES, VECTOR_OP_SIZE = 3, 4, 5
FETCH_AHEAD = 6  # PEs; the table of PEs is this much longer than the grid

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
FUNCTION_START, FUNCTION_REGISTERS, FUNCTION_FRAME = range(3)
FUNCTION_SIZE = 4

# An instruction. QUICK is what `sprint` takes it for: an `Op`, ON_SINGLES or NOT_QUICK. There, an integer result is
# cut to its kind by MASK, and then extended from its SIGN bit.
QUICK, RESULT, IN_REGISTER, COST, MASK, SIGN, A, B, C, D, E, OP, KIND, BREAKPOINT = range(14)
TAKEN_COST = 14  # of a jump, instead of COST; of a call, that of its return
INSTRUCTION_BITS = 4
INSTRUCTION_SIZE = 1 << INSTRUCTION_BITS
ON_SINGLES, NOT_QUICK = 43, 44

# ---- `own`.
WORKER = 0
WORK = 1
NOW = 2
WRITER = 3  # the instruction being run, for a watch to name; 0 for the host
AHEAD = 4  # words from the PE being visited to one that will be soon
# The profile's counts follow: those of a record of `code` start at half its place.
TALLY_SHIFT = 1
SPENT, LOST_TO_BANKS = 0, 1
ELEMENTS = 2  # that a DSD operation has moved
BANK_PAIR = 3  # the addresses of two sources that met in a bank; the greatest such pair
LAST_GLOBAL = 4  # no count: for each operand, the global that it last lay in, as in SYMBOLS
FUNCTION_RUNS, FUNCTION_SPENT = 0, 1

# ---- `crew`.
ROUND, CALL, TILES, BLOCK_START, BLOCK_CYCLES, OUTER_TOP, INNER_TOP, INNER_BOTTOM, OUTER_BOTTOM = range(9)
BANDS = BAND_SIZE = 16  # a band is two tiles; its record has lines of the cache to itself
OFFERED, TAKEN, FINISHED, TILE_WORK, TILE_ACTIVE = range(5)  # the first three are rounds

# ---- `probe`.
UNTIL, BUDGET, LOOKAHEAD, SAVES_PAGES, ATTENTION, HIT, ARMED, WATCHED_COLORS, WATCHED_PORTS, PROFILE_FROM = range(10)
HIT_ROOM = 10  # hits are logged only up to here, which leaves room for the events that must not be lost
WORKERS = 11
HEAVY_PACE = 12  # the least PACE that is worth blocks and threads
FLOW_PE, FLOW_AT, FLOW_ROOM, FLOW_COUNT = range(13, 17)  # the PE whose writes are kept, and their ring
# These change often, so they keep clear of what every thread reads.
PACE = 24  # work a cycle, lately
WORK_DONE, WORK_SHARED = 25, 26  # in this call: all of it, and what threads could share
IS_IDLE = 27
LOGGED = 28
LOG = 29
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
