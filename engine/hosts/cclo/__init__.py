"""ACCL's collective offload engine, one for each rank of a group on a simulated card."""

from meshwright.engine.hosts.cclo.cluster import Cluster
from meshwright.engine.hosts.cclo.constants import (
    GLOBAL_COMM,
    TAG_ANY,
    CfgFunc,
    CompressionFlags,
    DataType,
    DeviceType,
    ErrorCode,
    HostFlags,
    Operation,
    ReduceFunction,
    StreamFlags,
    TimeoutStatus,
)
from meshwright.engine.hosts.cclo.device import CCLO, ACCLRequest
from meshwright.engine.hosts.cclo.options import ArithConfig, Buffer, Options

__all__ = [
    "CCLO",
    "GLOBAL_COMM",
    "TAG_ANY",
    "ACCLRequest",
    "ArithConfig",
    "Buffer",
    "CfgFunc",
    "Cluster",
    "CompressionFlags",
    "DataType",
    "DeviceType",
    "ErrorCode",
    "HostFlags",
    "Operation",
    "Options",
    "ReduceFunction",
    "StreamFlags",
    "TimeoutStatus",
]
