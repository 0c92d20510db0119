"""The certificates of one sandbox, as files for its programs."""

from collections.abc import Sequence
from pathlib import Path

import trustme


class Authority:
    """Writes ca.crt, and signs server certificates, into `directory`."""

    def __init__(self, directory: Path) -> None:
        self._signer = trustme.CA()
        self.path = directory / "ca.crt"
        self._signer.cert_pem.write_to_path(str(self.path))

    def issue(self, name: str, hosts: Sequence[str]) -> tuple[Path, Path]:
        """The paths of a new certificate for those host names and addresses, and of its key."""
        issued = self._signer.issue_cert(*hosts, common_name=name)
        certificate, key = self.path.with_name(f"{name}.crt"), self.path.with_name(f"{name}.key")
        certificate.write_bytes(issued.cert_chain_pems[0].bytes())
        key.write_bytes(issued.private_key_pem.bytes())
        return certificate, key
