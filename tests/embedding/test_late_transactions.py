"""A transaction may be entered long after it was made, when the node can no longer take it."""

from contextlib import closing

import anyio
import pytest

import ud_proto as ud
from tests.daemons import eventually
from tests.embedding.test_embedded_node import SqliteStorage, write
from ud_proto.errors import StorageFailed
from ud_server import embedded_node
from ud_server.storage import log

pytestmark = pytest.mark.anyio


@pytest.fixture
def storage(tmp_path):
    with closing(SqliteStorage(tmp_path / "app.db")) as opened:
        yield opened


async def test_it_is_refused_in_another_thread_and_after_the_block(storage):
    async with embedded_node(storage, create=True) as directory:
        late, other = (directory.node.transaction(directory.now()) for _ in range(2))
        with pytest.raises(RuntimeError, match="from its event loop"):
            await anyio.to_thread.run_sync(other.__enter__)
    with pytest.raises(StorageFailed, match="block has been left"), late:
        ud.create(late, "/", "late", "user")


async def test_it_is_refused_once_a_disk_failure_has_replaced_the_store(storage, monkeypatch):
    monkeypatch.setattr(log, "RETRY_S", 0.01)
    async with embedded_node(storage, create=True) as directory:
        node, storage.append = directory.node, None
        stale = node.transaction(directory.now())
        write(directory, "undone")
        await anyio.to_thread.run_sync(eventually, lambda: node.storage_failure)
        del storage.append
        await anyio.to_thread.run_sync(eventually, lambda: not node.storage_failure)
        with pytest.raises(RuntimeError, match="is over"), stale:
            ud.create(stale, "/", "stale", "user")
