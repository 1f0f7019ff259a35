"""The order of the checks: as a stranger, while joining, as a member, and after leaving."""

from collections.abc import Callable

from ud_client.conformance.gip import channels, joining, pulling, pushing
from ud_client.conformance.gip.peer import Peer

Check = Callable[[Peer], None]

CHECKS: tuple[Check, ...] = (
    *(joining.ticket_contents, joining.stranger, joining.wrong_secret, joining.admission),
    *(channels.boot_id, channels.refusals, channels.pieces, channels.replay),
    *(channels.as_initiator, channels.one_way_stream, channels.unknown_types),
    *(channels.frames_out_of_order, channels.long_frame, channels.forgeries),
    *(channels.excess_credit, channels.message_size),
    *(pulling.derived_guids, pulling.first_pull, pulling.small_grants, pulling.standing_pull),
    *(pulling.resumption, pulling.rewinding, pulling.lost_message),
    *(pushing.new_object, pushing.long_message, pushing.stamp_order, pushing.revocation_order),
    *(pulling.other_domain, pulling.other_version),
    *(joining.resumption, joining.second_use, joining.expiry, joining.key_removal),
)

# Without these, every later check would fail too, each after waiting out its patience.
ESSENTIAL = frozenset({"link.quic", "handshake.accept", "credit.first", "join.admits"})
