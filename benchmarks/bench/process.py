"""What a process has used. Linux only."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

MIB = 2**20


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / MIB


def peak_mib(pid):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))


def usage_of(command, env):
    """Runs a command that must succeed. A small process starts it, since a child's peak is at least its parent's."""
    measured = subprocess.run([sys.executable, "-P", __file__, *command], env=env, check=True, stdout=subprocess.PIPE)
    return Usage(*map(float, measured.stdout.split()))


if __name__ == "__main__":
    started = time.monotonic()
    subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
