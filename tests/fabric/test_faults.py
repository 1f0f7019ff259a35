"""Three real daemons under concurrent writes, kills and a partition."""

import threading
import time
from contextlib import suppress
from itertools import count

import pytest

from tests.daemons import eventually
from tests.fabric.fleet import Fleet, converged, create, has, linked, view
from ud_client import TransportError


class Writer(threading.Thread):
    """Creates users and adds each to a group that all nodes write, noting what is acknowledged."""

    def __init__(self, daemon, group):
        super().__init__()
        self.target, self.group = daemon, group
        self.created, self.added = [], []
        self.running, self.error = True, None

    def run(self):
        try:
            for number in count():
                if not self.running:
                    return
                time.sleep(0.005)
                with suppress(TransportError), self.target.client() as client:
                    user = client.create("/", f"{self.target.data_dir.name}-{number}", "user").id
                    self.created.append(user)
                    client.add(self.group, "member", user)
                    self.added.append(user)
                    client.set(self.group, "displayName", user)
        except Exception as error:
            self.error = error


@pytest.mark.parametrize(
    "relay", [{}, {"drop": 0.08, "delay_s": 0.01}], ids=["clean", "lossy and reordering"]
)
def test_every_acknowledged_write_survives_everywhere(tmp_path, relay):
    with Fleet(tmp_path, relay) as fleet:
        a = fleet.found()
        daemons = a, b, c = a, fleet.join(a, "dc2"), fleet.join(a, "dc3")
        group = create(a, "everyone", "group").id
        eventually(lambda: has(b, "/everyone") and has(c, "/everyone"))
        linked(a, b, c)
        writers = [Writer(daemon, group) for daemon in daemons]

        def write_on(*nodes):
            marks = {w: len(w.added) + 15 for w in writers if w.target in nodes}
            eventually(lambda: all(w.error or len(w.added) >= mark for w, mark in marks.items()))

        for writer in writers:
            writer.start()
        try:
            write_on(a, b, c)
            b.kill()
            write_on(a, c)
            b.start()
            write_on(a, b, c)
            for each in fleet.relays.values():
                each.cut = True
            cut_off = create(c, "cut-off").path
            write_on(a, b, c)
            a.kill()
            a.start()
            write_on(a, b, c)
            assert not has(a, cut_off) and not has(b, cut_off)
            for each in fleet.relays.values():
                each.cut = False
            write_on(a, b, c)
            c.kill()
            c.start()
            write_on(a, b, c)
        finally:
            for writer in writers:
                writer.running = False
                writer.join()
        assert [writer.error for writer in writers] == [None] * 3

        converged(a, b, c)
        for daemon in daemons:
            with daemon.client() as client:
                present = {child.id for child in client.children("/")}
                members = set(client.attributes(group)["member"])
            assert all(set(w.created) <= present and set(w.added) <= members for w in writers)
            assert "Traceback" not in daemon.output
            assert not any(peer.cloned for peer in view(daemon).peers)
