"""How much input one command takes."""

from dataclasses import dataclass

from release_observer.errors import ExplainedError

MAX_MEBIBYTES = 16
MAX_BYTES = MAX_MEBIBYTES * 2**20
MAX_VALUES = 1_000_000
MAX_DEPTH = 100
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


class InputError(ExplainedError):
    """Input that cannot be used. `where` is a file, with a line if one is to blame."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


@dataclass
class Budget:
    """How much of each limit the files have used together. An alias counts as a copy of what it names."""

    bytes_read: int = 0
    values: int = 0
    characters: int = 0
    warnings: int = 0

    def spend(self, values: int, characters: int, depth: int) -> None:
        """Raises ValueError past a limit."""
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if self.values > MAX_VALUES:
            raise ValueError(f"the input passes the limit of {MAX_VALUES:,} values, counting what aliases expand to")
        if self.characters > MAX_BYTES:
            raise ValueError(f"aliases expand the input past the limit of {MAX_MEBIBYTES} MiB")
