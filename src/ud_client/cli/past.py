"""``--at``, and naming objects that may have been deleted."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ud_client.cli.context import CommandError, Context
from ud_client.cli.principals import find_principal, principal_name
from ud_client.cli.times import moment_or_age
from ud_client.cli.wording import ADMIN_TOKEN_LABEL
from ud_proto.errors import NoSuchObject, NotFound
from ud_proto.naming import fold, parse_guid


def add_at(parser: ArgumentParser, **principals: str | None) -> None:
    """Call after the command's ``run`` is set, which then finds a client that reads the past.

    ``principals`` are the arguments that may be bare names, each with its class.
    """
    run = parser.get_default("run")

    def run_at(context: Context, arguments: Namespace) -> object:
        if arguments.at is not None:
            try:
                context.client.history()
            except NotFound:
                # It would ignore the time, and answer for today.
                raise CommandError(
                    "this node keeps no history, so it cannot show the past"
                ) from None
            past = context.client.at(arguments.at)
            for name, class_ in principals.items():
                word = getattr(arguments, name)
                # Looking a name up in the past reads the whole directory, so today's goes first.
                if word and "/" not in word:
                    with suppress(NoSuchObject):
                        found = context.client.resolve(find_principal(context, word, class_))
                        setattr(arguments, name, past.get(found).id)
            vars(context)["client"] = past
        return run(context, arguments)

    parser.add_argument(
        "--at", type=moment_or_age, metavar="TIME", help="as it was then, or that long ago (2h, 3d)"
    )
    parser.set_defaults(run=run_at)


def note_if_copying(context: Context) -> None:
    # Only a node that keeps a history knows the question.
    with suppress(NotFound):
        if context.client.history().copying:
            context.note("This node is still copying the history, so some entries may be missing.")


def add_actor(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--actor", type=principal_name, metavar="USER", help="only this user's, or admin-token's"
    )


def find_actor(context: Context, word: str | None) -> str | None:
    if word in ("admin-token", ADMIN_TOKEN_LABEL):
        return "admin-token"
    return word and find_once_named(context, word, "user")


def find_once_named(context: Context, word: str, class_: str | None = None) -> str:
    """The GUID of a live object, or else of the last one deleted with this path or name."""
    try:
        return parse_guid(word) or context.client.resolve(find_principal(context, word, class_))
    except NoSuchObject:
        for dead in reversed(list(context.client.iter_morgue())):
            names = (dead.last_path or "", dead.name)
            if fold(word) in map(fold, names) and class_ in (None, dead.class_):
                return dead.id
        raise
