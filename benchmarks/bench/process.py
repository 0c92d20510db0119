"""What a process has used. Linux only."""

from pathlib import Path

import psutil

MIB = 2**20


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / MIB


def peak_mib(pid):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))
