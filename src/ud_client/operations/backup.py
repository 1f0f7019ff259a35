"""Taking a backup."""

from typing import IO

from ud_client.calls import exchange
from ud_client.client_base import ClientBase, operation
from ud_client.steps import Call, Read, Steps

# Before its first byte, the server builds a snapshot and copies the records store.
_PREPARATION_S = 3600.0


class BackupOperations(ClientBase):
    @operation
    def backup(self, destination: IO[bytes]) -> Steps[None]:
        """Write a file for ``udd restore``. It holds every secret, so keep it private."""
        yield from exchange(Call("GET", "/api/backup", stream=True, patience_s=_PREPARATION_S))
        while (piece := (yield Read())) is not None:
            destination.write(piece)
