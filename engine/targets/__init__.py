"""The machines that a design can be laid out for, and descriptions of others."""

from meshwright.engine.targets.card import CardSpec
from meshwright.engine.targets.fields import Architecture, Category, Runtime, TensorCoreInformation, TensorCoreMode
from meshwright.engine.targets.lookup import find_target, known_targets, read_target
from meshwright.engine.targets.target import Target

__all__ = [
    "Architecture",
    "CardSpec",
    "Category",
    "Runtime",
    "Target",
    "TensorCoreInformation",
    "TensorCoreMode",
    "find_target",
    "known_targets",
    "read_target",
]
