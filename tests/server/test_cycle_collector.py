"""The directory is kept from the cycle collector only for as long as it is in use."""

import subprocess
import sys

# In a process of its own, since it changes how the collector works.
SCRIPT = """
import gc, weakref, anyio
from tests.server.memory_node import fresh_folder, running
from ud_server.runtime import cycle_collector

async def main():
    folder = fresh_folder()
    async with running(folder) as daemon, anyio.create_task_group() as tasks:
        await daemon.create("Kit")
        gc.freeze()
        cycle_collector._CYCLE_CHECK_INTERVAL_S = 0.01
        tasks.start_soon(cycle_collector.steer_cycle_collector, daemon.node, daemon.runner.threads)
        await anyio.sleep(0)
        store, folder.capacity = weakref.ref(daemon.node.store), 0
        await daemon.create("Refused")
        with anyio.fail_after(20):
            # The collector lists only what is not frozen.
            while store() or any(one is daemon.node.store for one in gc.get_objects()):
                await anyio.sleep(0.01)
        tasks.cancel_scope.cancel()

anyio.run(main)
"""


def test_a_store_that_a_refused_write_replaces_is_freed_and_the_new_one_frozen(pytestconfig):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=pytestconfig.rootpath, check=True)
