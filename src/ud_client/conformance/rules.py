"""Every rule that the kit checks, and the profile that first demands it."""

# ruff: noqa: E501 (one rule a line)

from enum import IntEnum

from attrs import frozen


class Profile(IntEnum):
    """Each profile includes those before it."""

    API = 1  # what the reference page of the JSON API promises
    UPSTREAM = 2  # and the behaviour that Universal Directory's concept pages describe
    EXTENDED = 3  # and this project's own decisions and endpoints
    GIP = 4  # and the protocol between machines, for which the kit joins the domain


@frozen
class Rule:
    """``codes`` are the errors with which a server may refuse a request that breaks the rule."""

    name: str
    profile: Profile
    statement: str
    codes: tuple[str, ...]


class Violation(Exception):
    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


# name | statement | error codes. Where the specification allows several codes, the usual is first.
_TABLES = {
    Profile.API: """
        request.answered | Every request gets an answer |
        write.accepted | A write that breaks no rule succeeds, with its documented status |
        error.shape | A refusal is {error, message}, with the status of its code |
        node.status | /api/node describes the node |
        object.shape | An object has every documented field |
        object.identity | An object keeps its GUID and class, and shows its parent and name |
        object.path | The path joins the names from the root down |
        object.dn | The DN is leaf first, typed by dnPrefix and escaped as RFC 4514 says |
        object.facets | An object shows the facets of its class, extensions and attachments |
        object.children | Live children are listed, in caseless name order |
        object.missing | An unknown GUID or path is not found | no-such-object
        object.bad-id | What stands for a GUID must be one | bad-object-id
        path.caseless | A path resolves under the canonical caseless fold |
        name.validity | A name is 1 to 255 bytes, with no control, slash or outer space | invalid-name
        name.unique | Sibling names differ under the fold, whatever their class | name-in-use
        move.cycle | Nothing moves under itself | would-create-cycle
        protect.root | The root cannot be renamed or moved | root-is-protected system-object-protected
        protect.system | System objects cannot be moved | system-object-protected
        class.unknown | A class must exist | unknown-class
        class.instantiable | A class must be instantiable | class-not-instantiable
        attribute.unknown | An attribute must exist | unknown-attribute
        attribute.surface | An attribute must be in the object's surface | attribute-not-permitted
        attribute.single | A single-valued attribute or meta key takes one value | single-valued
        attribute.duplicate | Values differ under the matching rule | duplicate-value
        attribute.values | Values read back as written, under the schema's spelling of the name |
        attribute.order | Values are in set-key order |
        attribute.absence | A removed value leaves a stamped absence |
        meta.legal | A meta key must be in the attribute's legalMeta | illegal-meta-key
        meta.kept | Metadata reads back as written |
        syntax.string | A string holds any text of up to 1 MiB |
        syntax.integer | An integer is decimal digits | syntax-violation
        syntax.boolean | A boolean is true or false | syntax-violation
        syntax.timestamp | A timestamp is a real date and time | syntax-violation
        syntax.endpoint | An endpoint is a strict host[:port] | syntax-violation
        syntax.publicKey | A public key is x25519: and 64 lower-case hex digits | syntax-violation
        syntax.reference | A reference is a GUID | syntax-violation
        reference.target | A new reference names a live object | syntax-violation no-such-object
        reference.state | A reference shows its target's path and state |
        reference.back | referencedBy lists the holders of references |
        stamp.version | Each write to an atom raises its version |
        stamp.unchanged | An atom that was not changed keeps its stamp |
        stamp.origin | A write is stamped with the node's invocation and raises usnChanged |
        facet.unknown | Only a facet can be attached | unknown-facet
        facet.has-values | A facet stays while it alone provides a held value | facet-has-values
        delete.subtree | A delete takes the whole subtree and frees the name |
        delete.tombstone | A tombstone refuses writes | already-deleted
        delete.parent | Nothing is placed under a tombstone | already-deleted no-such-object
        delete.morgue | The morgue lists each tombstone with its stage |
        restore.stage | Only a deleted object under a live parent is restored | not-restorable
        restore.name | A restore needs its name to be free | name-in-use not-restorable
        shred.subtree | A shred takes the whole subtree, for good |
        schema.base | The 48 base definitions and the system tree are as tabulated |
        schema.summary | The summary shows exactly the live definitions, sorted by name |
        schema.name | Definition and namespace names follow their grammar | invalid-name
        schema.placement | Definitions, and only they, live in namespaces | invalid-schema-placement
        schema.immutable | A definition cannot be changed | schema-definition-immutable
        schema.compiles | A definition is born whole and must compile | schema-violation
        schema.prefix | A dnPrefix is a keystring | schema-violation syntax-violation invalid-name
        schema.in-use | A definition in use cannot be deleted | definition-in-use
        schema.extension | An extension stays while it alone provides a held value | facet-has-values definition-in-use
        msgs.recipient | A message needs a known recipient | unknown-recipient no-fabric
        msgs.text | A message is 1 to 16384 bytes | bad-text
        converge.equal | Nodes that have synced show the same objects |
        converge.winner | Of concurrent writes to one atom, the higher stamp wins |
        converge.union | Concurrent additions to one attribute all survive |
        converge.names | Of concurrent claims to a name, the later shows as CNF |
    """,
    Profile.UPSTREAM: """
        name.case-only | A rename that only changes case is legal |
        stamp.no-op | A write that changes nothing leaves usnChanged alone |
        schema.boundary | Nothing moves into or out of the schema subtree | invalid-schema-placement schema-definition-immutable
        schema.born-active | The engine adds lifecycle and system to a definition |
        schema.namespace | Deleting a namespace takes its definitions in one step |
        schema.restore | Restoring a definition recompiles the schema |
        schema.tombstones | A restorable instance keeps its class in use | definition-in-use
        shred.holders | A shred removes the GUID from every holder |
        converge.orphan | A live object under a deleted parent shows in /LostAndFound |
        converge.cycle | Of moves that form a loop, the newest shows in /LostAndFound |
    """,
    Profile.EXTENDED: """
        reply.shapes | Lists are bare arrays; PATCH, restore and shred answer with the object |
        reply.minimal | Prefer: return=minimal spares the object |
        stamp.steps | Versions start at 1 and rise by 1 |
        syntax.size | A value over 1 MiB is refused | syntax-violation
        syntax.utc | A timestamp is RFC 3339 and is stored in UTC | syntax-violation
        reference.dangling | A value that a PUT leaves as it was is not checked again |
        delete.readable | A tombstone is read by GUID; a shredded one has no name or values |
        shred.no-absence | A shred leaves no absence that names the object |
        restore.subtree | subtree=true brings back all that one delete took |
        edit.values | PATCH on an attribute adds and removes single values |
        batch.atomic | A batch is all or nothing |
        batch.index | A refused batch names the operation |
        batch.handles | $N stands for the object of an earlier operation, also as a reference |
        batch.condition | ifMatch is judged by the state before the batch | precondition-failed
        ensure.outcome | ensure creates or updates, and writes nothing when nothing differs |
        idempotency.repeat | A create repeated with its Idempotency-Key gives the same object |
        idempotency.request | A key makes another object for another request |
        idempotency.deleted | A repeat does not bring back a deleted object | name-in-use
        idempotency.key | A key is a version 7 UUID of about the present | bad-request
        revocation.raised | Taking access away raises the revocation, even if nothing changes |
        revocation.copied | Any other write keeps the revocation as it was |
        history.audit | The audit log has each change, in order, with its values before and after |
        history.past | at= shows an object as it was |
        history.erased | The audit log shows no name or value of a shredded object |
        history.undo | An undo puts back a value, unless it has been written again since |
        hidden.setting | Hiding and opening are stored on the definition |
        hidden.values | A delegate sees no trace of a hidden attribute on an object |
        hidden.opened | It sees one that is unhidden, or opened to it or to its groups |
        hidden.search | A filter finds nothing in a hidden attribute |
        hidden.changes | A hidden write moves neither the delegate's usnChanged nor its ETag |
        hidden.history | A delegate's audit log leaves hidden attributes out |
        hidden.write | A delegate cannot write a hidden attribute | forbidden
        request.malformed | A malformed body is refused | bad-request
        request.route | An unknown route is not found | not-found
        request.method | A route takes only its own methods | method-not-allowed
        request.media-type | A body is JSON | unsupported-media-type
        request.size | A batch holds at most 1,000 operations | too-large
        request.condition | If-Match makes a write conditional | precondition-failed
        access.token | The API needs a valid token | unauthorized
        access.rights | A user without a grant cannot write | forbidden
        search.filter | A search pages through exactly the objects that match |
        group.nesting | Membership is effective through nesting, and ends at its expiry |
        converge.revocation | Taking access away beats a concurrent write of a higher version |
        converge.hidden | Hiding beats a concurrent, later unhiding |
        converge.history | Every node's audit log has both of two concurrent writes |
        converge.journal | Every node's journal names the one that lost |
        converge.idempotency | A create repeated on another node makes one object, and undoes no edit |
        converge.digest | A write changes the digest, and nodes that have synced have equal ones |
    """,
    Profile.GIP: """
        link.quic | The ticket's address takes a QUIC connection for gip/1 |
        link.one-way | A one-way stream closes the link |
        handshake.accept | OPEN gets an ACCEPT that proves the node's key and gives its boot id |
        handshake.version | Another version gets refusal 1 |
        handshake.service | An unknown service gets refusal 2 |
        handshake.domain | Another root, or a key that the node lacks, gets refusal 3 |
        handshake.stranger | A key that is on no computer gets refusal 4 |
        handshake.replay | An OPEN alone gets a fresh answer and identifies nobody |
        handshake.initiates | The node opens a channel on a link that it accepted |
        handshake.forged | The node sends no message after an ACCEPT that does not decrypt |
        handshake.key-removed | Removing a key closes its link, and the key is then refused |
        frames.sent | The node's frames and records are well formed, and end with CLOSE |
        frames.message | The pieces of a message are joined |
        frames.split | Frames are read however the stream is cut |
        frames.type | An unknown type of frame or record ends the channel |
        frames.order | A frame out of order ends the channel |
        frames.length | A frame that is too long ends the channel before its body comes |
        frames.forged | A changed or repeated frame ends the channel |
        credit.first | The first record is CREDIT |
        credit.respected | The node sends no more than it was granted |
        credit.renewed | The node grants more as it reads |
        credit.window | Unspent credit stays within 1 MiB, or the channel ends |
        credit.message-size | A message is taken up to its service's limit, and no further |
        join.ticket | A ticket names the root, the invited computer and the inviter's key |
        join.secret | A ticket with a changed secret or expiry is refused |
        join.expiry | An expired ticket is refused |
        join.admits | A ticket puts the caller's key on the computer |
        join.resumes | The same key is welcomed again, and nothing is written |
        join.once | A ticket admits one key, once |
        pull.shape | Messages are numbered, and have the documented fields and types |
        pull.hello | The first message names the root, the node and its invocation |
        pull.ranges | Each chunk starts where the last ended |
        pull.completes | An ask is answered by a chunk that reaches the head |
        pull.guids | System objects have the derived GUIDs |
        pull.atoms | The atoms sent are the values, absences and stamps that the API shows |
        pull.digest | The digest is that of the atoms sent |
        pull.standing | A write is sent without being asked for |
        pull.bookmark | A pull resumes at the puller's bookmark |
        pull.vector | What the puller's vector covers is left out |
        pull.rewinds | Dropped chunks are sent again |
        pull.sequence | A gap in the sequence ends the channel |
        pull.other-domain | A hello from another domain is refused |
        pull.version | Another version of replication is told the node's own, and gets no chunk |
        pull.takes | The node applies a peer's chunk, and moves its bookmark |
        pull.merge | Version outranks time, and time outranks origin |
        pull.revocation | A revocation outranks version and time |
    """,
}

_STATUSES = {
    400: "bad-object-id bad-request",
    401: "unauthorized",
    403: "forbidden",
    404: "no-such-object not-found",
    405: "method-not-allowed",
    409: """name-in-use duplicate-value facet-has-values already-deleted not-restorable
        root-is-protected system-object-protected schema-definition-immutable definition-in-use
        would-create-cycle""",
    412: "precondition-failed",
    413: "too-large",
    415: "unsupported-media-type",
    422: """invalid-name unknown-class class-not-instantiable unknown-attribute single-valued
        attribute-not-permitted syntax-violation illegal-meta-key unknown-facet schema-violation
        invalid-schema-placement unknown-recipient bad-text""",
    503: "no-fabric",
}
STATUS_OF = {code: status for status, codes in _STATUSES.items() for code in codes.split()}

RULES = {
    name.strip(): Rule(name.strip(), profile, statement.strip(), tuple(codes.split()))
    for profile, table in _TABLES.items()
    for name, statement, codes in (line.split("|") for line in table.strip().splitlines())
}
