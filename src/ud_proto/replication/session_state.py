"""The states of a replication session, and the only ways between them.

    AWAITING_HELLO --HELLO--> CATCHING_UP --PULL_COMPLETED--> CAUGHT_UP
      |  |  |                      ^                              ^
      |  |  |                    JOINED                     PULL_COMPLETED
      |  |  |                      |                              |
      |  |  '--HELLO_TO_JOINER--> STANDING_BY <--RELEASED/CHOSEN--> JOINING
      |  |                                                        |
      |  '--REFUSED_FOR_GOOD--> REFUSED <--REFUSED_FOR_GOOD-------'
      |
      '--OTHER_VERSION_HEARD--> OWING_VERSION --VERSION_SENT--> OTHER_VERSION

A node that has never completed a pull is a joiner. It pulls over one session at a time, which is
JOINING, while its others stand by.

REFUSED is for what no later message can mend, such as a peer of another domain. A refusal over
missed deletions is not a state: a third node can end it at any moment, so the session works it out
each time from what the two nodes hold.
"""

from enum import Enum, auto
from typing import Final


class SessionState(Enum):
    AWAITING_HELLO = auto()
    CATCHING_UP = auto()
    CAUGHT_UP = auto()  # one pull has reached its end, and changes go on flowing
    STANDING_BY = auto()
    JOINING = auto()
    REFUSED = auto()
    OWING_VERSION = auto()  # the peer speaks another version, and has yet to be told ours
    OTHER_VERSION = auto()


class SessionEvent(Enum):
    HELLO = auto()
    HELLO_TO_JOINER = auto()
    PULL_COMPLETED = auto()
    CHOSEN = auto()  # as the joiner's source
    RELEASED = auto()  # from being that, by a refusal or by the end of the channel
    JOINED = auto()  # over another session
    REFUSED_FOR_GOOD = auto()
    OTHER_VERSION_HEARD = auto()
    VERSION_SENT = auto()


_State, _Event = SessionState, SessionEvent

TRANSITIONS: Final = {
    (_State.AWAITING_HELLO, _Event.HELLO): _State.CATCHING_UP,
    (_State.AWAITING_HELLO, _Event.HELLO_TO_JOINER): _State.STANDING_BY,
    (_State.AWAITING_HELLO, _Event.REFUSED_FOR_GOOD): _State.REFUSED,
    (_State.AWAITING_HELLO, _Event.OTHER_VERSION_HEARD): _State.OWING_VERSION,
    (_State.CATCHING_UP, _Event.PULL_COMPLETED): _State.CAUGHT_UP,
    (_State.CAUGHT_UP, _Event.PULL_COMPLETED): _State.CAUGHT_UP,
    (_State.STANDING_BY, _Event.CHOSEN): _State.JOINING,
    (_State.STANDING_BY, _Event.JOINED): _State.CATCHING_UP,
    (_State.JOINING, _Event.PULL_COMPLETED): _State.CAUGHT_UP,
    (_State.JOINING, _Event.RELEASED): _State.STANDING_BY,
    (_State.JOINING, _Event.REFUSED_FOR_GOOD): _State.REFUSED,
    (_State.OWING_VERSION, _Event.VERSION_SENT): _State.OTHER_VERSION,
}
