"""Run a command on Linux, and print the wall seconds, CPU seconds and peak megabytes of all its processes.

This is a small program of its own, because a child's peak memory starts from that of the process that forked it.
"""

import re
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path


def tree_kib(pid: int) -> int:
    """The memory of a process and its descendants, with each shared page counted once."""
    try:
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
    except OSError:  # it has just ended
        return 0
    return sum(map(int, own)) + sum(tree_kib(int(child)) for child in children)


def main() -> None:
    start = time.perf_counter()
    samples = [0]
    process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)

    def sample() -> None:
        while True:
            time.sleep(0.2)
            samples.append(tree_kib(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    code = process.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = time.perf_counter() - start
    peak_kib = max(*samples, usage.ru_maxrss)
    print(wall, usage.ru_utime + usage.ru_stime, peak_kib * 1024 / 1e6)
    sys.exit(code)


if __name__ == "__main__":
    main()
