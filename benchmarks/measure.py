"""Prints a command's seconds and peak memory in MB. Usage: measure.py COMMAND...

It is a small process of its own, because Linux counts a parent's size in its child's peak.
"""

import resource
import subprocess
import sys
import time

started_s = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
seconds = time.perf_counter() - started_s
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
