"""Tensor layouts, as tt-mlir's `TTNNLayoutAttr` defines them: their arithmetic, their text and their data."""

from meshwright.engine.tensors.affine import AffineMap
from meshwright.engine.tensors.layout import TensorLayout
from meshwright.engine.tensors.parser import ParsedLayout, parse_layout, parse_map
from meshwright.engine.tensors.parts import CoreRange, Grid, MemRef, MeshSharding
from meshwright.engine.tensors.shards import Sharding
from meshwright.engine.tensors.types import BufferType, DataType, MemoryLayout, PageLayout, Rules, Tile

__all__ = [
    "AffineMap",
    "BufferType",
    "CoreRange",
    "DataType",
    "Grid",
    "MemRef",
    "MemoryLayout",
    "MeshSharding",
    "PageLayout",
    "ParsedLayout",
    "Rules",
    "Sharding",
    "TensorLayout",
    "Tile",
    "parse_layout",
    "parse_map",
]
