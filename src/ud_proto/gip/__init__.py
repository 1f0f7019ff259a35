"""GIP, the protocol between machines, with no IO. docs/gip.md has the byte layout."""

from ud_proto.gip.commands import Abort, Close, Command, Dial, Ping, Write
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.machines import Machine
from ud_proto.gip.member import Member
from ud_proto.gip.tickets import Ticket, format_ticket, parse_ticket

__all__ = [
    "Abort",
    "Close",
    "Command",
    "Dial",
    "Fabric",
    "KeyPair",
    "Machine",
    "Member",
    "Ping",
    "Ticket",
    "Write",
    "format_ticket",
    "parse_ticket",
]
