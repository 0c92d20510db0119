"""How the commands' work reports to whoever shows it, since nothing in this package prints."""

from contextlib import AbstractContextManager, nullcontext

from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet


class Listener:
    """Receives warnings, steps and progress. This base class discards them."""

    def notice(self, message: str) -> None:
        """A warning: something that the user may not expect."""

    def step(self, message: str) -> None:
        """One thing that was done on the way to the result."""

    def progress(self, subject: Record | ReleaseSet) -> None:
        """The latest version of a record or set that is being waited for."""

    def blockers(self, record: Record) -> None:
        """The latest version of a record, while a deploy command still has the terminal."""

    def waiting(self) -> AbstractContextManager[object]:
        """Surrounds a wait, during which a terminal may show a live display."""
        return nullcontext()
