"""An engine whose wall clock, and no other process's, is off by the seconds in a mapped file."""

import mmap
import os
import runpy
import struct
import time

with open(os.path.expanduser("~/skew"), "rb") as file:
    skew = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
true_time = time.time_ns
time.time_ns = lambda: true_time() + struct.unpack("q", skew)[0] * 10**9
time.time = lambda: time.time_ns() / 1e9
runpy.run_module("farhand_server", run_name="__main__")
