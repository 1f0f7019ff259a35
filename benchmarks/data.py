"""The directory that both sides hold: generated users, spread evenly over 100 OUs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

DOMAIN = "example.org"
SUFFIX = "dc=example,dc=org"
UNITS = 100
PASSWORD = "a benchmark password"

JSON_NAMES = {"sn": "surname", "mail": "email"}


def unit_name(number: int) -> str:
    return f"unit{number % UNITS:03}"


def user_name(number: int) -> str:
    return f"user{number:07}"


def user_dn(number: int) -> str:
    return f"cn={user_name(number)},ou={unit_name(number)},{SUFFIX}"


def user_guid(number: int) -> str:
    return f"{number * 2654435761 % 2**32:08x}-0000-4000-8000-{number:012x}"


def user_mail(number: int) -> str:
    return f"{user_name(number)}@{DOMAIN}"


def user_values(number: int) -> dict[str, str]:
    """By LDAP name."""
    given, surname = f"Given{number % 997}", f"Surname{number}"
    return {
        "givenName": given,
        "sn": surname,
        "mail": user_mail(number),
        "displayName": f"{given} {surname}",
        "description": f"Generated account number {number}",
    }


def user_body(number: int) -> dict[str, object]:
    """What creates the user through the JSON API."""
    values = user_values(number).items()
    attributes = {JSON_NAMES.get(name, name): [{"value": value}] for name, value in values}
    return {"name": user_name(number), "class": "user", "attributes": attributes}


def ldif_record(dn: str, values: Iterable[tuple[str, str]]) -> str:
    return f"dn: {dn}\n" + "".join(f"{name}: {value}\n" for name, value in values) + "\n"


def user_pairs(number: int) -> list[tuple[str, str]]:
    return [
        ("objectClass", "inetOrgPerson"),
        ("cn", user_name(number)),
        *user_values(number).items(),
    ]


def unit_record(name: str) -> str:
    return ldif_record(f"ou={name},{SUFFIX}", [("objectClass", "organizationalUnit"), ("ou", name)])


def ldif_records(users: int) -> Iterator[str]:
    top = [("objectClass", "dcObject"), ("objectClass", "organization")]
    yield ldif_record(SUFFIX, [*top, ("dc", "example"), ("o", "Example")])
    for unit in range(UNITS):
        yield unit_record(unit_name(unit))
    for number in range(users):
        yield ldif_record(user_dn(number), user_pairs(number))


def write_ldif(path: Path, users: int, more: Iterable[str] = ()) -> Path:
    with path.open("w") as file:
        file.writelines(ldif_records(users))
        file.writelines(more)
    return path
