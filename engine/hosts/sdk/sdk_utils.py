"""`cerebras.sdk.sdk_utils`: conversions around memcpy.

Where the vendor's manual and its code name an argument differently, both names work.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from meshwright.engine.hosts.calls import bad_call, integer
from meshwright.engine.hosts.sdk.arrays import check_word_sized

__all__ = ["calculate_cycles", "cast_uint32", "float_to_hex", "input_array_to_u32", "make_u48", "memcpy_view", "sub_ts"]


def memcpy_view(
    arr: NDArray[Any], dtype: DTypeLike | None = None, *, datatype: DTypeLike | None = None
) -> NDArray[Any]:
    """A writable view of the low bytes of each 32-bit element."""
    check_word_sized(arr)
    wanted = np.dtype(datatype if dtype is None else dtype)
    if wanted.itemsize not in (1, 2, 4):
        raise bad_call("bad-dtype", f"a memcpy view must be of 8, 16 or 32 bits, and {wanted} is not")
    return arr[..., np.newaxis].view(wanted)[..., 0]


def input_array_to_u32(
    np_arr: NDArray[Any] | None = None,
    sentinel: int | None = None,
    fast_dim_sz: int = 1,
    *,
    arr: NDArray[Any] | None = None,
) -> NDArray[np.uint32]:
    """One word an element. Unless `sentinel` is None, 16-bit data gets its index within `fast_dim_sz` as high half."""
    data = np.asarray(arr if np_arr is None else np_arr).ravel()
    if data.itemsize == 4:
        return data.view(np.uint32)
    if data.itemsize != 2:
        raise bad_call("bad-dtype", f"the array is {data.dtype}, but its elements must be 16 or 32 bits wide")
    words = data.view(np.uint16).astype(np.uint32)
    if sentinel is not None:
        words |= np.arange(words.size, dtype=np.uint32) % integer(fast_dim_sz, "fast_dim_sz", least=1) << 16
    return words


def calculate_cycles(timestamp_buf: NDArray[Any]) -> np.int64:
    """The cycles between two 48-bit timestamps that are packed, start first, into three 32-bit elements."""
    packed = np.asarray(timestamp_buf).ravel()
    if packed.size < 3 or packed.itemsize != 4:
        raise bad_call("bad-argument", f"expected three 32-bit elements, not {packed.size} of {packed.dtype}")
    return sub_ts(np.frombuffer(packed.tobytes(), "<u2", 6))


def sub_ts(words: Any) -> np.int64:
    """The second timestamp less the first, each being three 16-bit words."""
    return make_u48(words[3:]) - make_u48(words)


def make_u48(words: Any) -> np.int64:
    if len(words) < 3:
        raise bad_call("bad-argument", f"a timestamp has three 16-bit words, not {len(words)}")
    return np.int64(sum(int(word) << 16 * place for place, word in enumerate(words[:3])))


def cast_uint32(x: Any) -> np.uint32:
    """The bits of a 16- or 32-bit number. A Python number counts as 32 bits wide."""
    if isinstance(x, int):
        return np.uint32(x % 2**32)
    number = np.float32(x) if type(x) is float else x
    if not isinstance(number, np.generic) or number.itemsize not in (2, 4):
        raise bad_call("bad-argument", f"expected a number of 16 or 32 bits, not one of type {type(x).__name__}")
    return np.uint32(int.from_bytes(number.tobytes(), "little"))


def float_to_hex(f: float) -> str:
    return hex(cast_uint32(np.float32(f)))
