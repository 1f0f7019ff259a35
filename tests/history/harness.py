"""Nodes in memory whose history is kept in SQLite, and fed and copied when the test says."""

from copy import copy
from random import Random

from tests.accounts.company import Company, company
from ud_proto.api.routes.table import add_routes
from ud_proto.directory.node import empty_store
from ud_proto.history.past import PastCache
from ud_proto.history.recording import Omissions
from ud_proto.history.sign_ins import SignInRecorder
from ud_proto.naming import new_guid
from ud_proto.syntax import format_timestamp
from ud_proto.wal import log_header
from ud_server.history.database import connect
from ud_server.history.writing import WritableArchive


class InlineHistory:
    """``catch_up`` feeds the archive."""

    problem = None
    copying = False
    heard = frozenset()

    def __init__(self, catch_up, path=None):
        self.archive = WritableArchive(connect(path))
        self.past = PastCache()
        self.catch_up = catch_up

    @property
    def summary(self):
        return self.archive.summary()

    def feed(self, store, frames):
        return self.archive.feed(log_header(0) + frames, 0, Omissions.of(store))

    def refresh(self, patience_s=0):
        self.catch_up()
        yield from ()
        return not self.copying

    def consult(self, insist):
        return set(self.heard) if (yield from self.refresh()) else None

    def read(self, question):
        yield from ()
        return question(self.archive)

    def rest(self):
        yield from ()

    def copy_from(self, other):
        self.catch_up(), other.catch_up()
        while packed := other.archive.answer(self.archive.heads()).packed:
            self.archive.take_answer(packed)


class Historied(Company):
    @classmethod
    def of(cls, plain, path=None):
        self = object.__new__(cls)
        vars(self).update(vars(plain))
        self.history = InlineHistory(self._catch_up, path)
        self.recorder = SignInRecorder(self.node, self.now)
        self.api.accounts.sign_in_observers.append(lambda one: self.recorder.note(*one))
        add_routes(self.api.router, self.history)
        return self

    def _catch_up(self):
        self.recorder.write(self.now, for_reader=True)
        self.history.feed(self.store, self.node.take_log())

    def replica(self):
        plain = copy(self)
        plain.shared, plain.entropy = {"now": self.now}, Random(self.entropy(8)).randbytes
        plain.boot(empty_store(self.node.domain_id, new_guid(self.entropy(16)), plain.entropy))
        self.sync(plain)
        other = Historied.of(plain)
        other.history.copy_from(self.history)
        return other

    def meet(self, other):
        self.sync(other)
        other.history.copy_from(self.history)
        self.history.copy_from(other.history)

    def moment(self):
        """A time after all that has been written, and before all that will be."""
        self.wait(1)
        at = format_timestamp(self.now.wall_us)
        self.wait(1)
        return at

    def audit(self, query=""):
        """The oldest first."""
        found, cursor = [], ""
        while cursor is not None:
            page = self.call("GET", f"audit?limit=3&cursor={cursor}&{query}")
            found, cursor = found + page["entries"], page["next"]
        return found[::-1]

    def last_change(self):
        return self.call("GET", "audit?limit=1")["entries"][0]["id"]

    def undo(self, *changes, **more):
        return self.call("POST", "undo", {"changes": changes, **more})


def historied_company(path=None):
    c = Historied.of(company(), path)
    c.wait(60)
    return c
