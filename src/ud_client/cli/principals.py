"""Naming a user or a group by its login or its bare name, as well as by path or GUID."""

from argparse import ArgumentParser, ArgumentTypeError
from itertools import chain

from ud_client.cli.arguments import object_name, text
from ud_client.cli.context import CommandError, Context
from ud_proto.errors import NoSuchObject
from ud_proto.naming import fold, parse_guid

_MOST_LISTED = 10


def principal_name(word: str) -> str:
    if not word:
        raise ArgumentTypeError("a name cannot be empty")
    return text(word)


def add_principal(parser: ArgumentParser, kind: str, nargs: str | None = None) -> None:
    """``kind`` is the argument's name. Left out, an optional one means the caller."""
    ways = "a name" if kind == "group" else "a login, a name"
    described = f"{ways}, a path or a GUID" + (" (default: yourself)" if nargs == "?" else "")
    parser.add_argument(
        kind, metavar=kind.upper(), type=principal_name, nargs=nargs, help=described
    )


def find_principal(context: Context, word: str | None, class_: str | None = None) -> str:
    """A path or a GUID. A login outranks another user's name, and any other tie is an error."""
    if word is None:
        if (own := context.client.whoami().id) is None:
            raise CommandError("the admin token is no account: name a user")
        return own
    if word.startswith("/") or parse_guid(word):
        return word
    classes = (class_,) if class_ else ("user", "group")
    hits = context.client.search("(|(uid={0})(name={0}))", word, attributes=["uid"])
    named = [hit for hit in hits if hit.class_ in classes]
    logins = [hit for hit in named if fold(word) in map(fold, chain(*hit.attributes.values()))]
    found = logins + [hit for hit in named if hit.class_ == "group"] if logins else named
    if len(found) > 1:
        paths = ", ".join(sorted(hit.path for hit in found)[:_MOST_LISTED])
        raise CommandError(f"{word!r} could mean several, so give one of these paths: {paths}")
    if found:
        return found[0].path
    if "/" in word:
        return object_name(word)
    raise NoSuchObject(f"no {' or '.join(classes)} is named {word!r}")
