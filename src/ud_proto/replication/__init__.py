"""Replication as pure state machines. docs/replication.md gives the rules and the reasons."""

from ud_proto.replication.messages import ProtocolError, Refusal
from ud_proto.replication.rejoin import unsent_writes
from ud_proto.replication.replicator import PROBE_LIMIT_US, Replicator
from ud_proto.replication.session import Lag, Session
from ud_proto.replication.session_state import SessionState

__all__ = [
    "PROBE_LIMIT_US",
    "Lag",
    "ProtocolError",
    "Refusal",
    "Replicator",
    "Session",
    "SessionState",
    "unsent_writes",
]
