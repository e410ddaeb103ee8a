"""to_ort.py LIBRARY MODEL.onnx MODEL.ort: has ONNX Runtime optimise a model and save it as .ort."""

import ctypes
import sys

# Places in the table of functions of onnxruntime_c_api.h, which never change.
CREATE_ENV, CREATE_SESSION, CREATE_OPTIONS, SET_OPTIMIZED_PATH = 3, 7, 10, 11
LOG_ERRORS = 3

library, source, target = sys.argv[1:]
pointer = ctypes.c_void_p
get_base = ctypes.CDLL(library).OrtGetApiBase
get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.POINTER(pointer), ctypes.c_uint32))
api = get_base()[0](15)


def call(index, *arguments):
    function = ctypes.CFUNCTYPE(pointer, *[pointer] * len(arguments))(api[index])
    assert not function(*arguments), f"function {index} failed"


env, options, session = pointer(), pointer(), pointer()
call(CREATE_ENV, LOG_ERRORS, b"test", ctypes.byref(env))
call(CREATE_OPTIONS, ctypes.byref(options))
call(SET_OPTIMIZED_PATH, options, target.encode())
call(CREATE_SESSION, env, source.encode(), options, ctypes.byref(session))
