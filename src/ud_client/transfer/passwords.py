"""Which of a file's passwords can come along. No message here quotes one."""

import os
import re

from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.tree import Entry
from ud_proto.errors import SyntaxViolation
from ud_proto.syntax.password_hashes import (
    SALT_BYTES,
    check_hash,
    check_new_password,
    hash_password,
    is_lock_mark,
    looks_hashed,
    password_bytes,
)

_CLEAR_SCHEME = re.compile(r"\{(CLEARTEXT|CLEAR|PLAIN)\}", re.IGNORECASE)
# As a shadow file or an application's table has it, with no {SCHEME}.
_BARE_HASH = re.compile(r"\$(\d\w?|g?y|argon2\w+)\$.*\$.*", re.DOTALL)
# As a clear password, each of these would be one that anybody could type.
_NOT_A_PASSWORD = re.compile(
    rf"[*!x]+|\*(LK|NP)\*|!+({_BARE_HASH.pattern}|\{{[\w-]+\}}.*)", re.DOTALL
)
# The whole name, since Customer Service and Apparel are full of people.
_SERVICE_UNIT = re.compile(
    r"(?:managed )?(?:service|svc|system|sys|app|application|bind)s?[ _-]?(account|user|dn)?s?",
    re.IGNORECASE,
)


class ClearPassword(str):
    """Hashed only as it is sent, since a dry run should not take that long."""


def stored_form(password: str) -> str:
    if isinstance(password, ClearPassword):
        return hash_password(password_bytes(password), os.urandom(SALT_BYTES))
    return password


def usable_password(entry: Entry, given: list[str], findings: Findings) -> list[str]:
    """The first of ``given`` that a login could be checked against, if any."""
    usable: list[str] = []
    for text in given:
        try:
            if entry.class_ != "user":
                raise SyntaxViolation(f"only a user has one, and the class here is {entry.class_}")
            if usable:
                raise SyntaxViolation("a user has one, and this is a further one")
            usable.append(_checked(text))
        except SyntaxViolation as reason:
            findings.left_out.append(entry.finding(f"a password: {reason}", "userPassword"))
    return usable


def is_clear(text: str) -> bool:
    """Whether it is the password itself: no hash, and no mark for a locked account."""
    is_mark = is_lock_mark(text) or _NOT_A_PASSWORD.fullmatch(text)
    return not (
        is_mark or looks_hashed(text) or _BARE_HASH.fullmatch(text) or _CLEAR_SCHEME.match(text)
    )


def _checked(text: str) -> str:
    if prefix := _CLEAR_SCHEME.match(text):
        text = text[prefix.end() :]
    elif is_lock_mark(text) or _NOT_A_PASSWORD.fullmatch(text):
        raise SyntaxViolation("it is a mark for a locked account")
    elif looks_hashed(text):
        check_hash(text)
        return text
    elif bare := _BARE_HASH.fullmatch(text):
        return _checked(("{ARGON2}" if bare[1].startswith("argon2") else "{CRYPT}") + text)
    check_new_password(password_bytes(text))
    return ClearPassword(text)


def is_service_account(entry: Entry, values: dict[str, list[str]], catalogue: Catalogue) -> bool:
    """A guess, for the report alone: it has a password, and does not look like a person's."""
    is_a_person = not {"givenName", "email"}.isdisjoint(values) or (
        catalogue.wire_name("uid") in values
        and ("surname" in values or catalogue.wire_name("uidNumber") in values)
    )
    unit = _SERVICE_UNIT.fullmatch(
        entry.parent.name if entry.parent and entry.parent.parent else ""
    )
    if isinstance(entry.record, Row):
        # A list of people often has only logins, and Services may be their department.
        return bool(unit and unit[1]) and not is_a_person
    return bool(unit) or not is_a_person
