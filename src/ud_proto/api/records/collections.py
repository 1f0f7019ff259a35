"""Creating, listing, describing, changing and deleting collections."""

from typing import Annotated, Any

import msgspec
from attrs import evolve

from ud_proto.api.http import Response
from ud_proto.api.records.call import RecordsCall
from ud_proto.api.records.replies import json_response
from ud_proto.api.records.summaries import describe, totals
from ud_proto.records import RecordsAccess, RecordsError
from ud_proto.records.collections import CollectionSearch, StoredCollection
from ud_proto.records.log import timestamp
from ud_proto.records.visibility import PUBLIC_SET, check_slug

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
_Description = Annotated[str, msgspec.Meta(max_length=10_000)]


class NewCollection(msgspec.Struct):
    slug: Any = None
    name: _Name | None = None
    description: _Description | None = None
    public: bool = False


class CollectionChanges(msgspec.Struct):
    slug: Any = msgspec.UNSET
    name: _Name | msgspec.UnsetType = msgspec.UNSET
    description: _Description | msgspec.UnsetType | None = msgspec.UNSET
    public: bool | msgspec.UnsetType = msgspec.UNSET


def create(call: RecordsCall) -> Response:
    """Create a collection in an organisation."""
    owner_id = call.owner_id(call.path["owner"])
    owner = call.organisations.by_id(owner_id) if owner_id else None
    if owner is None:
        raise RecordsError(404, "Account not found")
    if call.caller.access_to_organisation(owner.id) < RecordsAccess.WRITE:
        raise RecordsError(403, "Not authorized")
    asked = call.json(NewCollection)
    check_slug(asked.slug)
    name = asked.name or asked.slug
    call.collection_id = call.store.create_collection(
        owner.id, asked.slug, name, asked.description, asked.public, call.now()
    )
    created = {"id": call.collection_id, "owner": owner.handle, "slug": asked.slug, "name": name}
    return json_response(created, 201)


def get(call: RecordsCall) -> Response:
    """A collection, and its head."""
    collection = call.collection()
    head = call.view_at(collection, collection.head).version
    return json_response(
        describe(call, collection)
        | {
            "createdAt": collection.created_at,
            "updatedAt": collection.updated_at,
            "versionCount": collection.head,
            "head": {"semver": head.semver, "hash": head.hash} if head.seq else None,
        }
    )


def change(call: RecordsCall) -> Response:
    """Rename, describe, publish or hide a collection."""
    collection = call.collection(RecordsAccess.WRITE)
    asked = msgspec.structs.asdict(call.json(CollectionChanges))
    given = {name: value for name, value in asked.items() if value is not msgspec.UNSET}
    changes = collection.checked_changes(call.caller, given)
    call.store.change_collection(collection, changes, call.now())
    return json_response({"ok": True, "slug": changes.get("slug", collection.slug)})


def delete(call: RecordsCall) -> Response:
    """Delete a collection, with every version and file. With ``unused``, only if it has none."""
    if_unused = call.query.get("unused") == "true"
    collection = call.collection(RecordsAccess.WRITE)
    # Whoever could have created it can take back a first push that was refused.
    if not (
        if_unused and call.caller.access_to_organisation(collection.owner) >= RecordsAccess.WRITE
    ):
        collection.require(call.caller, RecordsAccess.ADMIN)
    call.store.delete_collection(collection, if_unused)
    return json_response({"ok": True})


def of_account(call: RecordsCall) -> Response:
    """An organisation's readable collections."""
    owner = call.owner_id(call.path["owner"])
    found = call.store.collections_of(call.caller, owner) if owner else []
    return json_response([_listed(collection) for collection in found])


def search(call: RecordsCall) -> Response:
    """The public collections, or with ``mine`` the caller's."""
    mine = call.query.get("mine") == "true"
    if mine and (call.caller.id is None or call.caller.confined_to is not None):
        raise RecordsError(401, "Authentication required")
    text = call.query.get("q")
    prefix, slash, slug = (text or "").partition("/")
    named = call.owner_id(prefix) if prefix and slash else None
    matching = CollectionSearch(call.caller, mine, text, (named, slug) if named else None)
    handle = call.query.get("owner")
    owner = (call.owner_id(handle) or "") if handle else None
    found = call.store.search_collections(
        matching, owner, call.query.get("sort"), call.limit(50, 100), call.offset()
    )
    owners = [(call.owner(id_), count) for id_, count in call.store.count_by_owner(matching)]
    owners.sort(key=lambda pair: (-pair[1], pair[0].handle))
    facets = [{"slug": owner.handle, "name": owner.name, "count": count} for owner, count in owners]
    return json_response(
        {"collections": [_found(call, each) for each in found], "facets": {"owners": facets}}
    )


def me(call: RecordsCall) -> Response:
    """The caller, and their organisations."""
    caller = call.caller
    if not caller.personal:
        raise RecordsError(403, "This key does not stand for a person")
    organisations = [
        {
            "organizationId": each.id,
            "role": "admin" if caller.administers(each.id) else "member",
            "slug": each.handle,
            "name": each.name,
            "isDefault": False,
        }
        for each in call.organisations.of(caller)
    ]
    return json_response(
        {"id": caller.id, "name": caller.name, "email": caller.email, "image": None}
        | {"slug": None, "displayName": caller.name, "createdAt": timestamp(caller.created_us)}
        | {"orgs": organisations}
    )


def _listed(collection: StoredCollection) -> dict[str, Any]:
    return {
        "id": collection.id,
        "slug": collection.slug,
        "name": collection.name,
        "public": collection.public,
        "createdAt": collection.created_at,
        "updatedAt": collection.updated_at,
    }


def _found(call: RecordsCall, collection: StoredCollection) -> dict[str, Any]:
    owner = call.owner(collection.owner)
    head = call.view_at(collection, collection.head)
    if call.caller.confined_to is not None:
        head = evolve(head, sets=PUBLIC_SET)  # this is not one of its collection's routes
    return {
        **_listed(collection),
        "ownerSlug": owner.handle,
        "ownerName": owner.name,
        "description": collection.description,
        "latestVersion": head.version.semver,
        **totals(head),
        "lastPushAt": head.version.log_entry.get("createdAt"),
    }
