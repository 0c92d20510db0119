"""The certificates of one sandbox, as files for its programs."""

from collections.abc import Sequence
from pathlib import Path

from release_observer.kube.certificates import CertificateAuthority


class Authority:
    """Writes ca.crt, and signs server certificates, into `directory`."""

    def __init__(self, directory: Path) -> None:
        self._signer = CertificateAuthority("sandbox-ca")
        self.path = directory / "ca.crt"
        self.path.write_bytes(self._signer.certificate)

    def issue(self, name: str, hosts: Sequence[str]) -> tuple[Path, Path]:
        """The paths of a new certificate for those host names and addresses, and of its key."""
        paths = self.path.with_name(f"{name}.crt"), self.path.with_name(f"{name}.key")
        for path, content in zip(paths, self._signer.issue(name, hosts), strict=True):
            path.write_bytes(content)
        return paths
