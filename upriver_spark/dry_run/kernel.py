"""On Linux the kernel also holds native code, which Python's audit hooks cannot see.

Each step holds for good, for the calling thread and for the threads and processes that it starts.
"""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2
# The numbers of sendto, and of connect, sendmsg, sendmmsg and execve.
_CALLS = {"x86_64": (44, (42, 46, 307, 59)), "aarch64": (206, (203, 211, 269, 221))}


def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    return libc


def write_only_in(scratch: str) -> None:
    """Landlock, since Linux 5.13. It also keeps the memory and environment of other processes out of reach."""
    if sys.platform != "linux":
        return
    libc = _libc()
    version = libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    if version < 1:
        return
    writes = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER * (version > 1) | _TRUNCATE * (version > 2)
    rules = libc.syscall(_CREATE_RULESET, struct.pack("Q", writes), ctypes.c_size_t(8), 0)
    for path, allowed in ((scratch, writes), (os.devnull, _WRITE_FILE)):
        libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, os.open(path, os.O_PATH)), 0)
    libc.syscall(_RESTRICT_SELF, rules, 0)


def connect_no_more() -> None:
    """A seccomp filter. The connection to the JVM is open already, and sends without an address."""
    if sys.platform != "linux" or platform.machine() not in _CALLS:
        return
    send_to, refused = _CALLS[platform.machine()]
    load, jump_if, answer = 0x20, 0x15, 0x06
    program = [
        (load, 0, 0, 0),
        *((jump_if, len(refused) - n + 3, 0, call) for n, call in enumerate(refused)),
        (jump_if, 0, 2, send_to),
        (load, 0, 0, 56),  # The length of the address.
        (jump_if, 0, 1, 0),
        (answer, 0, 0, 0x7FFF0000),
        (answer, 0, 0, 0x00050000 | errno.EACCES),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _libc().prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER), struct.pack("HP", len(program), ctypes.addressof(code)))
