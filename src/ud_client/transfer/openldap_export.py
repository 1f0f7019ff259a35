"""An export that OpenLDAP's ``slapadd`` loads, with password hashes.

Nothing is required of an entry here, and much is there. An account that cannot bind here must not
bind there, whichever overlays that server has.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TextIO

from ud_client.calls import fetch
from ud_client.steps import Steps
from ud_client.transfer.exporting import Export
from ud_client.transfer.foreign import META_TYPE
from ud_client.transfer.openldap_schema import OpenLdapSchema
from ud_proto.api.payloads import SearchHit
from ud_proto.api.payloads.replication import Conflict
from ud_proto.api.payloads.sign_in import ExportedAccount, PasswordExportRequest
from ud_proto.mapping.account_states import as_shadow_day
from ud_proto.mapping.ldif import write_entry
from ud_proto.schema.ldap_attributes import usual_type
from ud_proto.schema.ldap_classes import STANDARD_CLASSES
from ud_proto.schema.ldap_definitions import STRUCTURAL, LdapClass
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES
from ud_proto.schema.shared_names import short_name
from ud_proto.schema.standard import ACCOUNT_EXPIRES, LOCAL_MEMBER, LOGIN, PREFIX
from ud_proto.syntax.hash_schemes import usual_label
from ud_proto.syntax.password_hashes import split_hash

_Entry = dict[str, Sequence[str]]

# A class is given up if the entry lacks one of these, which cannot be made up.
_NEEDS = {
    "posixAccount": ("uid", "uidNumber", "gidNumber", "homeDirectory"),
    "shadowAccount": ("uid",),
    "account": ("uid",),
    "posixGroup": ("gidNumber",),
    "simpleSecurityObject": ("userPassword",),
    "ldapPublicKey": ("sshPublicKey",),
    "domain": ("dc",),
    "dcObject": ("dc",),
}
# The entry's name stands in for any of these that it lacks.
_NAMED = {
    "person": ("cn", "sn"),
    "organization": ("o",),
    "organizationalUnit": ("ou",),
    **dict.fromkeys(("posixAccount", "posixGroup", "groupOfNames", "groupOfUniqueNames"), ("cn",)),
    **dict.fromkeys(("device", "organizationalRole", "applicationProcess"), ("cn",)),
}
# An import left them empty, and slapd will not load its ppolicy or otp beside a second definition.
_OVERLAYS_CLASS = re.compile("pwdPolicy(Checker)?|oath(User|Params|Token|[HT]OTP.*)", re.IGNORECASE)
_BUILT_IN_SCHEMES = ("SSHA", "SHA", "SMD5", "MD5", "CRYPT")
_MODULES = {
    "ARGON2": "argon2",
    **{f"{salt}SHA{bits}": "pw-sha2" for salt in ("", "S") for bits in (256, 384, 512)},
}


def take_accounts(base: str) -> Steps[list[ExportedAccount]]:
    """``base`` is a GUID. The audit records this."""
    request = PasswordExportRequest(base)
    return (yield from fetch(list[ExportedAccount], "POST", "/api/passwords/export", request))


class OpenLdapExport:
    """``notes`` are complete once ``write`` has run."""

    def __init__(
        self,
        export: Export,
        accounts: Sequence[ExportedAccount],
        conflicts: Iterable[Conflict],
        *,
        with_undefined: bool,
        rfc2307bis: bool,
    ) -> None:
        self.schema = OpenLdapSchema(export.catalogue, with_undefined)
        self.passwords = 0
        self._export, self._rfc2307bis = export, rfc2307bis
        self._accounts = {account.id: account for account in accounts}
        self._withheld_ids = {
            (guid, one.attribute)
            for one in conflicts
            for guid in ((one.id, one.winner) if one.tied else (one.id,))
        }
        self._by_object: list[str] = []
        self._modules: set[str] = set()
        self._ours: set[str] = set()
        self._overlay_classes: set[str] = set()
        self._undefined: Counter[str] = Counter()
        self._now = datetime.now(UTC)

    def write(self, file: TextIO) -> None:
        for found in self._export.objects:
            if dn := self._export.dn_of(found):
                file.write(write_entry(dn, self._entry(found)))

    def notes(self) -> Iterator[str]:
        yield from self._by_object
        if self._modules:
            yield f"slapd needs these modules for the hashes: {', '.join(sorted(self._modules))}."
        if names := self.schema.names():
            yield (
                "Beside core, cosine, nis and inetorgperson, slapd needs a schema for: "
                f"{', '.join(names)}. --schema-file writes one."
            )
        if self._undefined:
            listed = ", ".join(f"{name} ({count:,})" for name, count in self._undefined.items())
            yield f"Left out, as no LDAP schema defines them: {listed}. --schema-file keeps them."
        if self._overlay_classes:
            listed = ", ".join(sorted(self._overlay_classes))
            yield f"Left out, as the file has no policies or tokens: the classes {listed}."
        if self._ours:
            yield f"Left out, as OpenLDAP has nothing like them: {', '.join(sorted(self._ours))}."

    def _entry(self, found: SearchHit) -> _Entry:
        self._end_temporary_members(found)
        self._drop_contested_ids(found)
        entry = self._export.ldap_entry(found)
        classes = list(entry.pop("objectClass"))
        entry.pop(META_TYPE, None)
        local_members = entry.pop(LOCAL_MEMBER, ())
        if "shadowAccount" in classes and ACCOUNT_EXPIRES in found.attributes:
            entry["shadowExpire"] = [as_shadow_day(found.attributes[ACCOUNT_EXPIRES][0])]
        for description in list(entry):
            if description.startswith(PREFIX) or description == "attachedFacets":
                self._ours.add(description)
                del entry[description]
        if account := self._accounts.get(found.id):
            self._add_password(found, account, entry)
        for description in [one for one in entry if not self.schema.take_attribute(one)]:
            self._undefined[description] += len(entry.pop(description))
        if found.class_ == "group":
            self._spell_members(found, entry, classes, local_members)
        return {
            "objectClass": self._classes(found, entry, classes),
            **entry,
            "entryUUID": [found.id],
        }

    def _drop_contested_ids(self, found: SearchHit) -> None:
        """As LDAP does here. To a host, two holders of one id are one person or one group."""
        for name in sorted(POSIX_ID_ATTRIBUTES):
            if (found.id, name) in self._withheld_ids and (ids := found.attributes.pop(name, None)):
                self._by_object.append(
                    f"{found.path}: its {short_name(name)} {ids[0]} is left out, as another has it "
                    "too. `ud conflicts` lists them."
                )

    def _end_temporary_members(self, found: SearchHit) -> None:
        """Nothing would end them there."""
        for one in self._export.meta_of(found):
            if one.attribute == "member" and "expiry" in one.meta:
                found.attributes["member"].remove(one.value)
                member = self._export.snapshot.objects.get(one.value)
                if member and datetime.fromisoformat(one.meta["expiry"][0]) > self._now:
                    self._by_object.append(
                        f"{found.path}: {member.path} is left out, being a member only until "
                        f"{one.meta['expiry'][0]}."
                    )

    def _add_password(self, found: SearchHit, account: ExportedAccount, entry: _Entry) -> None:
        if not account.active and "sshPublicKey" in entry:
            del entry["sshPublicKey"]
            self._by_object.append(f"{found.path}: its SSH keys are left out: {account.refusal}.")
        if account.hash is None:
            return
        scheme, body = split_hash(account.hash)
        label = usual_label(scheme)
        hashed = f"{{{label}}}{body}"
        self.passwords += 1
        if account.refusal:
            entry["userPassword"] = [f"{{CRYPT}}!{hashed}"]
            self._by_object.append(f"{found.path}: its password is locked: {account.refusal}.")
            return
        entry["userPassword"] = [hashed]
        if account.limits:
            self._by_object.append(f"{found.path}: binds without {' or '.join(account.limits)}.")
        if label.startswith("PBKDF2") and body.count("$") == 2 and "+" not in body:
            self._modules.add("pw-pbkdf2")
        elif label in _MODULES:
            self._modules.add(_MODULES[label])
        elif label not in _BUILT_IN_SCHEMES:
            self._by_object.append(
                f"{found.path}: OpenLDAP cannot check its {{{label}}} hash. "
                "A sign-in here replaces that with one that it can."
            )

    def _spell_members(
        self, found: SearchHit, entry: _Entry, classes: list[str], local_members: Sequence[str]
    ) -> None:
        if "posixGroup" in classes:
            members = map(self._export.snapshot.objects.get, found.attributes.get("member", ()))
            logins = [login for one in members if one for login in one.attributes.get(LOGIN, ())]
            entry["memberUid"] = [*dict.fromkeys([*logins, *local_members])]
            if (
                not self._rfc2307bis and "gidNumber" in entry
            ):  # there it is the one structural class
                classes[:] = [one for one in classes if not one.startswith("groupOf")]
        # An empty DN stands in for the member that these classes must have.
        if "groupOfUniqueNames" in classes:
            entry["uniqueMember"] = entry.pop("member", [""])
        elif "groupOfNames" in classes:
            entry.setdefault("member", [""])

    def _classes(self, found: SearchHit, entry: _Entry, names: list[str]) -> list[str]:
        """Also gives ``entry`` what they require."""
        classes: list[LdapClass] = []
        for name in names:
            if _OVERLAYS_CLASS.fullmatch(name):
                self._overlay_classes.add(name)
            elif all(map(entry.get, _NEEDS.get(name, ()))):
                if class_ := self.schema.take_class(name):
                    classes.append(class_)
                elif name != found.class_:
                    self._undefined[f"class {name}"] += 1
        is_posix = not self._rfc2307bis and STANDARD_CLASSES["posixgroup"] in classes
        if not is_posix and all(one.kind != STRUCTURAL for one in classes):
            classes.append(
                STANDARD_CLASSES["organization" if "o" in entry else "applicationprocess"]
            )
        for class_ in classes:
            for required in _NAMED.get(class_.name, ()):
                entry.setdefault(required, [self._export.rdn_of(found).value])
        allowed = _allowed_by(tuple(classes))
        fits = all(
            usual_type(description) in allowed for description in entry if entry[description]
        )
        if not fits:
            classes.append(STANDARD_CLASSES["extensibleobject"])
        return [*dict.fromkeys(one.name for one in classes)]


@cache
def _allowed_by(classes: tuple[LdapClass, ...]) -> set[str]:
    return {usual_type(name) for one in classes for name in one.attributes.split()}
