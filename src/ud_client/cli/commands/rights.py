"""``ud grant``, ``ud grants`` and ``ud why``."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from ud_client.cli.arguments import add_object
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import REMOVAL_RECORDED, moment, table_lines
from ud_client.cli.past import add_at
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry, until_text
from ud_client.operations.rights import GRANT_ATTRIBUTES
from ud_proto.api.payloads.accounts import Explanation, GrantPayload

_VERBS = {"read": "reader", "reset": "resetter", "write": "writer", "passwordresetter": "resetter"}


def _role(word: str) -> str:
    singular = word.lower().replace("-", "").removesuffix("s")
    if (role := _VERBS.get(singular, singular)) not in GRANT_ATTRIBUTES:
        raise ArgumentTypeError(f"{word!r} should be read, reset, write or admin")
    return role


def grant(parser: ArgumentParser) -> None:
    parser.epilog = "Example: ud grant reset helpdesk /Sales --for 30d"
    parser.add_argument(
        "role",
        metavar="RIGHT",
        type=_role,
        help="read, reset (passwords), write or admin; each includes those before it",
    )
    add_principal(parser, "principal")
    add_object(parser)
    add_expiry(parser).add_argument("--remove", action="store_true", help="take the grant back")
    parser.set_defaults(run=_grant)


def _grant(context: Context, arguments: Namespace) -> None:
    client, role, container = context.client, arguments.role, arguments.object
    principal = find_principal(context, arguments.principal)
    if not arguments.remove:
        reply = client.grant(role, principal, container, expiry=arguments.expiry)
        context.show(reply, f"Made {principal} {role} on {container}{until_text(arguments.expiry)}")
        return
    held = {value.value for value in client.iter_values(container, GRANT_ATTRIBUTES[role])}
    reply = client.revoke(role, principal, container)
    if client.resolve(principal) not in held:
        raise CommandError(
            f"{container} has no {role} grant for {principal}{REMOVAL_RECORDED}."
            " `ud why` shows where a right is from"
        )
    context.show(reply, f"Removed the {role} grant of {principal} on {container}")


def grants(parser: ArgumentParser) -> None:
    add_object(parser, "/")
    parser.set_defaults(run=_grants)


def _grants(context: Context, arguments: Namespace) -> None:
    client = context.client
    any_grant = "".join(f"({attribute}=*)" for attribute in GRANT_ATTRIBUTES.values())
    containers = client.search(f"(|{any_grant})", base=arguments.object, attributes=())
    found: list[dict[str, Any]] = [
        {
            "on": container.path,
            "right": role,
            "principal": value.ref_path or value.value,
            "expiry": (value.meta or {}).get("expiry", [None])[0],
        }
        for container in sorted(containers, key=lambda hit: hit.path)
        for role, attribute in GRANT_ATTRIBUTES.items()
        for value in client.iter_values(container, attribute)
    ]
    rows = ([*row.values()] for row in found)
    context.show_table(found, ("on", "right", "principal", "until"), rows)


def why(parser: ArgumentParser) -> None:
    add_principal(parser, "user")
    add_object(parser)
    parser.set_defaults(run=_why)
    add_at(parser, user=None)


def _why(context: Context, arguments: Namespace) -> None:
    explanation = context.client.why(find_principal(context, arguments.user), arguments.object)
    context.show(explanation, lambda: _explanation_lines(explanation))


def _explanation_lines(explanation: Explanation) -> Iterator[str]:
    who, what, right = explanation.principal.path, explanation.object.path, explanation.right
    if right == "none":
        yield f"{who} has no right on {what}{'' if explanation.complete else ' that you can see'}"
    else:
        yield f"{who} is {'' if explanation.complete else 'at least '}{right} on {what}"
    if not explanation.complete:
        yield "Grants and groups that you cannot read are left out"
    if who == what:
        yield "Every user can read their own entry, and change their own password and keys"
    if not explanation.active:
        yield "The account is disabled, expired or deleted, so it can use no right"
    yield from grant_lines(explanation.grants)
    if explanation.more_routes:
        yield "There are more routes to these grants than are listed"


def grant_lines(held: Iterable[GrantPayload]) -> Iterator[str]:
    rows = (
        (
            one.right,
            one.on.path,
            " > ".join(group.path for group in one.through) or "(directly)",
            one.expiry and moment(one.expiry),
        )
        for one in held
    )
    return table_lines(("right", "on", "through", "until"), rows)
