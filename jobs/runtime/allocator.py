"""Makes glibc give large bodies' memory back. By itself it keeps the most that each thread used."""

import ctypes
import gc
import platform

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_KEPT_BYTES = 1024 * 1024


def free_large_blocks_at_once() -> None:
    if _libc:
        _libc.mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
        _libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def give_memory_back() -> None:
    gc.collect()  # a statement's parameters are in a cycle with its result
    if _libc:
        _libc.malloc_trim(0)
