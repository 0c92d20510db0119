"""A real control plane on loopback with simulated nodes, behind the demo, tests and benchmarks."""

import os

from release_observer.errors import ExplainedError

if os.name != "posix":
    raise ExplainedError("the sandbox runs only on Linux x86_64; on Windows, run it in WSL")
