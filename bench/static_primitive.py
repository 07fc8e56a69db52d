"""Like tiny_primitive, on the oneDNN that is linked into PyTorch's library.

Usage: static_primitive.py LIBTORCH_CPU OFFSETS, where OFFSETS is JSON from nm's names to addresses.
"""

from __future__ import annotations

import json
import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_double, c_int, c_int64, c_void_p, cast

from side_by_side import BUILD

ANCHOR = "aoti_torch_abi_version"  # exported, so that it tells where the library lies
CPU, IN_ORDER, F32, ABCD, ACDB, FROM, TO, ALLOCATE = 1, 1, 3, 5, 22, 1, 17, -1


def main(path: str, offsets: dict[str, int]) -> None:
    base = (cast(CDLL(path)[ANCHOR], c_void_p).value or 0) - offsets[ANCHOR]

    def make(name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        if CFUNCTYPE(c_int)(base + offsets[name])(byref(made), *arguments) != 0:
            sys.exit(f"{name} failed")
        return made

    engine = make("dnnl_engine_create", CPU, c_int64(0))
    layouts = [make("dnnl_memory_desc_create_with_tag", 4, (c_int64 * 4)(1, 8, 2, 2), F32, tag)
               for tag in (ABCD, ACDB)]
    source, target = (make("dnnl_memory_create", layout, engine, c_void_p(ALLOCATE)).value
                      for layout in layouts)
    reorder = make("dnnl_primitive_create", make(
        "dnnl_reorder_primitive_desc_create", layouts[0], engine, layouts[1], engine, None))
    repeat = CDLL(str(BUILD / "bench/static_primitive.so")).repeat
    repeat.restype = c_double
    print(repeat(c_void_p(base + offsets["dnnl_primitive_execute"]), reorder,
                 make("dnnl_stream_create", engine, IN_ORDER),
                 (c_void_p * 4)(FROM, source, TO, target), 100_000), file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
