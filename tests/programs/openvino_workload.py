"""Runs an ONNX file through OpenVINO's C library: openvino_workload.py LIBRARY MODEL."""

import sys
from ctypes import CDLL, POINTER, byref, c_float, c_size_t, c_void_p


def call(name, *arguments, gives=None):
    given = [] if gives is None else [byref(gives)]
    if getattr(library, name)(*arguments, *given) != 0:
        sys.exit(f"{name} failed")
    return gives


def values(tensor):
    return (call("ov_tensor_data", tensor, gives=POINTER(c_float)()),
            call("ov_tensor_get_size", tensor, gives=c_size_t()).value)


library = CDLL(sys.argv[1])
core = call("ov_core_create", gives=c_void_p())
model = call("ov_core_compile_model_from_file", core, sys.argv[2].encode(), b"CPU", c_size_t(0),
             gives=c_void_p())
request = call("ov_compiled_model_create_infer_request", model, gives=c_void_p())
data, size = values(call("ov_infer_request_get_input_tensor", request, gives=c_void_p()))
for index in range(size):
    data[index] = index % 7
for _ in range(4):
    call("ov_infer_request_infer", request)
data, size = values(call("ov_infer_request_get_output_tensor", request, gives=c_void_p()))
print("result", sum(data[:size]))
