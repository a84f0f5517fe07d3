"""Compiles a file with NVRTC, which has no command of its own, and prints the PTX: nvrtc.py FILE [OPTION].."""

import os
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, create_string_buffer
from pathlib import Path

nvrtc = CDLL("libnvrtc.so.13")
path, *options = map(os.fsencode, sys.argv[1:])
text = Path(sys.argv[1]).read_text(encoding="utf-8-sig").encode()

program = c_void_p()
if status := nvrtc.nvrtcCreateProgram(byref(program), text, path, 0, None, None):
    sys.exit(f"nvrtcCreateProgram failed with {status}")
if status := nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options)):
    size = c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, byref(size))
    log = create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    sys.exit(f"nvrtcCompileProgram failed with {status}:\n{log.value.decode()}")

size = c_size_t()
nvrtc.nvrtcGetPTXSize(program, byref(size))
ptx = create_string_buffer(size.value)
if status := nvrtc.nvrtcGetPTX(program, ptx):
    sys.exit(f"nvrtcGetPTX failed with {status}")
print(ptx.value.decode())
