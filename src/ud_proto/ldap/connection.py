"""One LDAP connection as a machine: bytes and the time in, bytes and a step out."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator
from typing import Any, Final, TypeAlias

from ud_proto.auth.accounts import Accounts
from ud_proto.clock import Now
from ud_proto.directory.node import WritesHeld
from ud_proto.errors import DirectoryError, LastAdmin
from ud_proto.ldap import (
    authentication,
    password_changes,
    password_policy,
    reads,
    responses,
    writes,
)
from ud_proto.ldap.ber import ProtocolError
from ud_proto.ldap.framing import (
    MAX_ANONYMOUS_MESSAGE_BYTES,
    MAX_MESSAGE_BYTES,
    MessageReader,
    decode_frame,
)
from ud_proto.ldap.oids import (
    CONFIRM_LAST_ADMIN,
    MANAGE_DSA_IT,
    PAGED_RESULTS,
    PASSWORD_MODIFY,
    PASSWORD_POLICY,
    SORT_REQUEST,
    START_TLS_OID,
    WHO_AM_I,
)
from ud_proto.ldap.prepared import PreparedSearches
from ud_proto.ldap.requests import (
    Abandon,
    Add,
    Bind,
    Compare,
    Delete,
    Extended,
    Message,
    Modify,
    ModifyDn,
    Search,
    Unbind,
)
from ud_proto.ldap.session import CLOSE, START_TLS, LdapSession, SocketStep, Tls
from ud_proto.mapping.results import LdapError, Result, ldap_error_for
from ud_proto.steps import AWAIT_WRITABLE, PAUSE, Owner, Step, Steps, next_step

_Operation: TypeAlias = Generator[Step | SocketStep, Any, None]

# A client that pipelines gets this many answers before it lets the others run.
_OPERATIONS_PER_SLICE: Final = 16
# How far past a running search to look for the request that abandons it.
_MAX_QUEUED: Final = 32
_FOUND: Final = responses.SEARCH_DONE, int(Result.SUCCESS)

# Each gives the fields of its final response, or the steps that lead to them.
_HANDLERS: Final[dict[type, Callable[[LdapSession, Any], bytes | Steps[bytes]]]] = {
    Bind: authentication.bind,
    Compare: reads.compare,
    Add: writes.add,
    Modify: writes.modify,
    ModifyDn: writes.modify_dn,
    Delete: writes.delete,
}


class Connection:
    """Operations run one at a time, in the order of their arrival.

    After ``handle_bytes``, unless a step is outstanding, call ``advance``. Send the bytes that it
    gives. If it gives a step too, carry that out and call ``advance`` with the result: a pause
    lasts until the client has room for more.
    """

    def __init__(
        self,
        accounts: Accounts,
        client: str,
        *,
        loopback: bool,
        tls: Tls,
        results: defaultdict[tuple[int, int], int] | None = None,
    ) -> None:
        """``results`` counts the answers, by their tag and their result code."""
        self._results = defaultdict(int) if results is None else results
        self._session = LdapSession(accounts, client, loopback, tls)
        self._reader = MessageReader()
        self._queued: deque[Message] = deque()
        self._running: _Operation | None = None
        self._closed = False
        self._is_idle = True  # all that has arrived is answered
        self._unprepared: bytes | None = None  # what ``answer_at_once`` has just declined
        self._search_id: int | None = None  # of the running operation, if it can be abandoned

    @property
    def is_bound(self) -> bool:
        return self._session.caller is not None

    def owner(self) -> Owner:
        caller = self._session.caller
        return Owner(caller.account if caller else None, self._session.client)

    @property
    def unread_bytes(self) -> int:
        return self._reader.unread_bytes

    def answer_at_once(self, data: bytes, now: Now) -> bytes | None:
        """A short cut for bytes that are one prepared search. If None, call ``handle_bytes``."""
        if not self._is_idle:
            return None
        self._session.now = now
        if (answer := self._prepared_answer(data)) is None:
            self._unprepared = data
        return answer

    def handle_bytes(self, data: bytes) -> None:
        self._is_idle = False
        self._reader.handle_bytes(data)

    def close(self) -> None:
        """Let go of the running operation, and what it has gathered, when the client has gone."""
        self._closed, self._running, self._is_idle = True, None, False

    def advance(self, now: Now, result: Any = None) -> tuple[bytes, Step | SocketStep | None]:
        session = self._session
        session.now = now
        try:
            step = CLOSE if self._closed else self._run(result)
        except ProtocolError as error:
            session.output.append(responses.disconnection(Result.PROTOCOL_ERROR, str(error)))
            step = CLOSE
        self._closed, self._unprepared = step is CLOSE, None
        self._is_idle = step is None and not self._reader.unread_bytes
        data = b"".join(session.output)
        session.output.clear()
        return data, step

    def _run(self, result: Any) -> Step | SocketStep | None:
        if self._running is not None:
            if self._search_id is not None:
                self._look_for_abandon()
            else:
                try:
                    return next_step(self._running, result)
                except StopIteration:
                    self._running = None
        for _ in range(_OPERATIONS_PER_SLICE):
            if self._running is None:
                if self._queued:
                    self._running = self._answer(self._queued.popleft())
                elif (frame := self._poll_frame()) is None:
                    return None
                elif frame is not self._unprepared and (answer := self._prepared_answer(frame)):
                    self._session.output.append(answer)
                    continue
                else:
                    self._running = self._answer(decode_frame(frame), frame)
            if (step := next(self._running, None)) is not None:
                return step
            self._running = self._search_id = None
        return PAUSE

    def _prepared_answer(self, frame: bytes) -> bytes | None:
        session = self._session
        if session.caller is None or not session.takes_fast_paths:
            return None
        if session.now.wall_us >= session.next_day_us:
            session.note_use()
        if answer := session.node.store.derived(PreparedSearches).answer(session, frame):
            self._results[_FOUND] += 1
        return answer

    def _poll_frame(self) -> bytes | None:
        anonymous = self._session.caller is None
        return self._reader.poll_frame(
            MAX_ANONYMOUS_MESSAGE_BYTES if anonymous else MAX_MESSAGE_BYTES
        )

    def _look_for_abandon(self) -> None:
        while len(self._queued) < _MAX_QUEUED and (frame := self._poll_frame()):
            self._queued.append(message := decode_frame(frame))
            if message.operation in (Abandon(self._search_id or 0), Unbind()):
                self._running = self._search_id = None
                return

    def _answer(self, message: Message, frame: bytes | None = None) -> _Operation:
        session, operation, controls = self._session, message.operation, b""
        if not message.reply_tag:
            # Unbind, or an abandon of something that has already been answered.
            if isinstance(operation, Unbind):
                yield CLOSE
            return
        if message.reply_tag == responses.BIND:
            session.caller = session.expired_caller = None  # whatever becomes of it (RFC 4513 §4)
        elif session.now.wall_us >= session.next_day_us:
            session.note_use()
        refused, session.confirms_last_admin = None, False
        try:
            if message.controls:
                _check_controls(message)
                session.confirms_last_admin = _has_control(message, CONFIRM_LAST_ADMIN)
            if isinstance(operation, Search):
                self._search_id = message.id
                fields, controls = yield from reads.search(session, message, operation)
                if frame and session.caller and session.takes_fast_paths:
                    session.node.store.derived(PreparedSearches).prepare(frame, message)
            elif isinstance(operation, LdapError):
                raise operation
            elif isinstance(operation, Extended) and operation.oid == START_TLS_OID:
                yield from self._start_tls(message)
                return
            else:
                answer = _HANDLERS.get(type(operation), _extended)(session, operation)
                fields = answer if isinstance(answer, bytes) else (yield from answer)
        except WritesHeld:
            yield AWAIT_WRITABLE
            yield from self._answer(message)
            return
        except LdapError as refusal:
            fields = responses.refused(refusal)
        except LastAdmin as error:
            how = f"to go ahead, send the control that `ldapmodify -e {CONFIRM_LAST_ADMIN}` does"
            fields = responses.refused(LdapError(Result.UNWILLING_TO_PERFORM, f"{error}; {how}"))
        except DirectoryError as error:
            fields, refused = responses.refused(ldap_error_for(error)), error
        if message.controls and not controls and _has_control(message, PASSWORD_POLICY):
            is_bind = message.reply_tag == responses.BIND
            controls = password_policy.response_control(session, is_bind, refused)
        self._results[message.reply_tag, fields[responses.CODE_OFFSET]] += 1
        session.output.append(responses.response(message.id, message.reply_tag, fields, controls))

    def _start_tls(self, message: Message) -> _Operation:
        session = self._session
        if session.tls is Tls.UNAVAILABLE:
            raise LdapError(Result.PROTOCOL_ERROR, "StartTLS needs udd's --tls-cert and --tls-key")
        if session.tls is Tls.ACTIVE:
            raise LdapError(Result.OPERATIONS_ERROR, "TLS is already in place")
        if self._queued or self._reader.unread_bytes:
            # Or a request slipped in as clear text would pass for one sent under TLS.
            raise ProtocolError("nothing may follow StartTLS until it is answered")
        fields = responses.SUCCESS + responses.extended_name(START_TLS_OID)
        session.output.append(responses.response(message.id, message.reply_tag, fields))
        yield START_TLS
        session.tls = Tls.ACTIVE


def _has_control(message: Message, oid: str) -> bool:
    return any(control.oid == oid for control in message.controls)


def _check_controls(message: Message) -> None:
    # There are no referrals here, so ManageDsaIT is honoured by doing nothing.
    of_searches = (PAGED_RESULTS, SORT_REQUEST) if isinstance(message.operation, Search) else ()
    known = (CONFIRM_LAST_ADMIN, MANAGE_DSA_IT, PASSWORD_POLICY, *of_searches)
    for control in message.controls:
        if control.critical and control.oid not in known:
            raise LdapError(
                Result.UNAVAILABLE_CRITICAL_EXTENSION,
                f"the critical control {control.oid[:100]} is not supported on this operation",
            )


def _extended(session: LdapSession, request: Extended) -> bytes | Steps[bytes]:
    if request.oid == WHO_AM_I:
        return authentication.who_am_i(session)
    if request.oid == PASSWORD_MODIFY:
        return password_changes.modify_password(session, request.value)
    raise LdapError(
        Result.PROTOCOL_ERROR, f"the extended operation {request.oid[:100]} is not supported"
    )
