"""Why a workload is not rolled back."""

from release_observer.errors import ExplainedError


class NotRestorableError(ExplainedError):
    """The workload cannot be taken from this release to that one."""


class NothingToRestoreError(NotRestorableError):
    """Leaving the workload as it is leaves no rollback half done."""
