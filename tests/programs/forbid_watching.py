"""Runs a command as a container would that forbids userfaultfd: forbid_watching.py deny|kill ..."""

import ctypes
import os
import struct
import sys

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, VERDICTS = 0x7FFF0000, {"deny": 0x00050001, "kill": 0x80000000}
SET_NO_NEW_PRIVILEGES, SET_SECCOMP, FILTER = 38, 22, 2

userfaultfd = {"x86_64": 323, "aarch64": 282}[os.uname().machine]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [
    (LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, userfaultfd), (RETURN, 0, 0, VERDICTS[sys.argv[1]]),
    (RETURN, 0, 0, ALLOW)]))
prctl = ctypes.CDLL(None).prctl
assert prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
assert prctl(SET_SECCOMP, FILTER, struct.pack("HP", 4, ctypes.addressof(code))) == 0
os.execvp(sys.argv[2], sys.argv[2:])
