"""Creating, listing, describing, changing and deleting collections."""

from typing import Annotated, Any

import msgspec
from attrs import evolve

from ud_proto.records import Access, RecordsError
from ud_proto.records.log import timestamp
from ud_proto.records.visibility import check_slug
from ud_server.http import json_response
from ud_server.records.routes.call import Call
from ud_server.records.routes.replies import Reply
from ud_server.records.routes.summaries import describe, totals
from ud_server.records.store import collections
from ud_server.records.store.collections import Collection

_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
_Description = Annotated[str, msgspec.Meta(max_length=10_000)]


class _Creation(msgspec.Struct):
    slug: Any = None
    name: _Name | None = None
    description: _Description | None = None
    public: bool = False


class _Changes(msgspec.Struct):
    slug: Any = msgspec.UNSET
    name: _Name | msgspec.UnsetType = msgspec.UNSET
    description: _Description | msgspec.UnsetType | None = msgspec.UNSET
    public: bool | msgspec.UnsetType = msgspec.UNSET


def create(call: Call) -> Reply:
    owner_id = call.owner_id(call.path["owner"])
    owner = call.organisations.by_id(owner_id) if owner_id else None
    if owner is None:
        raise RecordsError(404, "Account not found")
    if call.caller.access_to_organisation(owner.id) < Access.WRITE:
        raise RecordsError(403, "Not authorized")
    asked = call.json(_Creation)
    check_slug(asked.slug)
    name = asked.name or asked.slug
    call.collection_id = collections.create(
        call.sql, owner.id, asked.slug, name, asked.description, asked.public, call.now()
    )
    created = {"id": call.collection_id, "owner": owner.handle, "slug": asked.slug, "name": name}
    return json_response(created, 201)


def get(call: Call) -> Reply:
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


def change(call: Call) -> Reply:
    collection = call.collection(Access.WRITE)
    asked = msgspec.structs.asdict(call.json(_Changes))
    changes = {name: value for name, value in asked.items() if value is not msgspec.UNSET}
    if changes.get("public", collection.public) != collection.public:
        call.collection(Access.ADMIN)
    else:
        changes.pop("public", None)  # or a race could undo an admin's change
    slug = changes.get("slug", collection.slug)
    check_slug(slug)
    collections.change(call.sql, collection, changes, call.now())
    return json_response({"ok": True, "slug": slug})


def delete(call: Call) -> Reply:
    collection = call.collection(Access.ADMIN)
    collections.remove(call.sql, collection)
    call.store.blobs.delete_collection(collection.id)
    return json_response({"ok": True})


def of_account(call: Call) -> Reply:
    owner = call.owner_id(call.path["owner"])
    found = collections.of_owner(call.sql, call.caller, owner) if owner else []
    return json_response([_listed(collection) for collection in found])


def search(call: Call) -> Reply:
    mine = call.query.get("mine") == "true"
    if mine and (call.caller.id is None or call.caller.confined_to is not None):
        raise RecordsError(401, "Authentication required")
    matching = collections.Search(call.caller, mine, call.query.get("q"))
    handle = call.query.get("owner")
    owner = (call.owner_id(handle) or "") if handle else None
    found = matching.page(
        call.sql, owner, call.query.get("sort"), call.limit(50, 100), call.offset()
    )
    owners = [(call.owner(id_), count) for id_, count in matching.count_by_owner(call.sql)]
    owners.sort(key=lambda pair: (-pair[1], pair[0].handle))
    facets = [{"slug": owner.handle, "name": owner.name, "count": count} for owner, count in owners]
    return json_response(
        {"collections": [_found(call, each) for each in found], "facets": {"owners": facets}}
    )


def me(call: Call) -> Reply:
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


def _listed(collection: Collection) -> dict[str, Any]:
    return {
        "id": collection.id,
        "slug": collection.slug,
        "name": collection.name,
        "public": collection.public,
        "createdAt": collection.created_at,
        "updatedAt": collection.updated_at,
    }


def _found(call: Call, collection: Collection) -> dict[str, Any]:
    owner = call.owner(collection.owner)
    head = call.view_at(collection, collection.head)
    if call.caller.confined_to is not None:
        head = evolve(head, sets=(False,))  # this is not one of its collection's routes
    return {
        **_listed(collection),
        "ownerSlug": owner.handle,
        "ownerName": owner.name,
        "description": collection.description,
        "latestVersion": head.version.semver,
        **totals(head),
        "lastPushAt": head.version.log_entry.get("createdAt"),
    }
