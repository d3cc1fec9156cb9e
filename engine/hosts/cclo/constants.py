"""ACCL's enumerations, with its names and numbers."""

from __future__ import annotations

from enum import IntEnum, IntFlag, auto

from meshwright.engine.card.operations import TAG_ANY

__all__ = ["TAG_ANY"]

GLOBAL_COMM = 0
RECEIVE_BUFFERS = 16
RECEIVE_BUFFER_BYTES = 1024
EXCHANGE_BYTES = 0x2000
CYCLES_OFFSET, CONFIGURED_OFFSET, ID_OFFSET, RETCODE_OFFSET = range(0x1FF0, EXCHANGE_BYTES, 4)


class Operation(IntEnum):
    config = 0
    copy = 1
    combine = 2
    send = 3
    recv = 4
    bcast = 5
    scatter = 6
    gather = 7
    reduce = 8
    allgather = 9
    allreduce = 10
    reduce_scatter = 11
    barrier = 12
    alltoall = 13
    nop = 255


class CfgFunc(IntEnum):
    reset_periph = 0
    enable_pkt = 1
    set_timeout = 2
    set_max_eager_msg_size = 3
    set_max_rendezvous_msg_size = 4


class DataType(IntEnum):
    none = 0
    int8 = 1
    float16 = 2
    float32 = 3
    float64 = 4
    int32 = 5
    int64 = 6
    bfloat16 = 7
    """ACCL has no such type."""


class ReduceFunction(IntEnum):
    SUM = 0
    MAX = 1


class TimeoutStatus(IntEnum):
    no_timeout = 0
    timeout = 1


class DeviceType(IntEnum):
    sim_device = 0
    xrt_device = 1
    coyote_device = 2


class CompressionFlags(IntFlag):
    NO_COMPRESSION = 0
    OP0_COMPRESSED = 1
    OP1_COMPRESSED = 2
    RES_COMPRESSED = 4
    ETH_COMPRESSED = 8


class StreamFlags(IntFlag):
    NO_STREAM = 0
    OP0_STREAM = 1
    RES_STREAM = 2


class HostFlags(IntFlag):
    NO_HOST = 0
    OP0_HOST = 1
    OP1_HOST = 2
    RES_HOST = 4


class ErrorCode(IntFlag):
    """Bits 0 to 26, in order."""

    COLLECTIVE_OP_SUCCESS = 0
    DMA_MISMATCH_ERROR = 1
    DMA_INTERNAL_ERROR = auto()
    DMA_DECODE_ERROR = auto()
    DMA_SLAVE_ERROR = auto()
    DMA_NOT_OKAY_ERROR = auto()
    DMA_NOT_END_OF_PACKET_ERROR = auto()
    DMA_NOT_EXPECTED_BTT_ERROR = auto()
    DMA_TIMEOUT_ERROR = auto()
    CONFIG_SWITCH_ERROR = auto()
    DEQUEUE_BUFFER_TIMEOUT_ERROR = auto()
    DEQUEUE_BUFFER_SPARE_BUFFER_STATUS_ERROR = auto()
    RECEIVE_TIMEOUT_ERROR = auto()
    DEQUEUE_BUFFER_SPARE_BUFFER_DMATAG_MISMATCH = auto()
    DEQUEUE_BUFFER_SPARE_BUFFER_INDEX_ERROR = auto()
    COLLECTIVE_NOT_IMPLEMENTED = auto()
    RECEIVE_OFFCHIP_SPARE_BUFF_ID_NOT_VALID = auto()
    EAGER_THRESHOLD_INVALID = auto()
    RENDEZVOUS_THRESHOLD_INVALID = auto()
    DMA_SIZE_ERROR = auto()
    ARITH_ERROR = auto()
    PACK_TIMEOUT_STS_ERROR = auto()
    PACK_SEQ_NUMBER_ERROR = auto()
    COMPRESSION_ERROR = auto()
    KRNL_TIMEOUT_STS_ERROR = auto()
    KRNL_STS_COUNT_ERROR = auto()
    SEGMENTER_EXPECTED_BTT_ERROR = auto()
    DMA_TAG_MISMATCH_ERROR = auto()
    NOT_READY_ERROR = 1 << 31
