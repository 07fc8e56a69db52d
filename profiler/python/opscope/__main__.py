"""The `opscope` command, and `python -m opscope`. The real program takes over the process."""

from __future__ import annotations

import os
import signal
import sys

from .installation import own_prefix


def _undo_python_start_up() -> None:
    """What Python changes for itself would otherwise reach the program that opscope runs."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # In the C locale it sets LC_CTYPE. The kernel still has the environment as it was given.
    with open("/proc/self/environ", "rb") as file:
        given = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
    if b"LC_CTYPE" in given:
        os.environb[b"LC_CTYPE"] = given[b"LC_CTYPE"]
    else:
        os.environb.pop(b"LC_CTYPE", None)


def main() -> int:
    prefix = own_prefix()
    if prefix is None:
        print("opscope: this copy of the package has no program; install opscope with pip",
              file=sys.stderr)
        return 2
    program = str(prefix / "bin/opscope")
    # The program uses its name in the commands that it suggests.
    name = os.path.abspath(sys.argv[0]) if os.path.basename(sys.argv[0]) == "opscope" else program
    try:
        _undo_python_start_up()
        os.execv(program, [name, *sys.argv[1:]])
    except OSError as error:
        print(f"opscope: cannot start {program}: {error}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
