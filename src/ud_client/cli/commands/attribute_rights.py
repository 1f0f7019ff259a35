"""``ud schema hide``, ``unhide``, ``open``, ``close`` and ``self-service``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from ud_client.cli.arguments import attribute_name
from ud_client.cli.attribute_names import wire_name
from ud_client.cli.context import Context
from ud_client.cli.output import moment
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry
from ud_proto.api.payloads import AttributeSummary


def add_commands(add_parser: Callable[..., ArgumentParser]) -> None:
    def command(
        name: str, change: Callable[[Context, str, Namespace], AttributeSummary], summary: str
    ) -> ArgumentParser:
        def run(context: Context, arguments: Namespace) -> None:
            changed = change(context, wire_name(context, arguments.attribute), arguments)
            context.show(changed, f"{changed.name}: {access_text(changed) or 'not hidden'}")

        parser = add_parser(name, help=summary)
        parser.add_argument(
            "attribute", metavar="ATTRIBUTE", type=attribute_name, help="its name or an alias"
        )
        parser.set_defaults(run=run)
        return parser

    command(
        "hide",
        lambda context, name, _: context.client.hide_attribute(name),
        "show an attribute only to admins of the root, and to those that it is opened to",
    )
    command(
        "unhide",
        lambda context, name, _: context.client.unhide_attribute(name),
        "show an attribute to every reader again",
    )
    opening = command("open", _open, "let a user or a group see a hidden attribute")
    add_principal(opening, "principal")
    add_expiry(opening)
    add_principal(command("close", _close, "take an opening back"), "principal")
    command(
        "self-service",
        lambda context, name, given: context.client.set_self_service(name, not given.off),
        "let users change an attribute on their own entries",
    ).add_argument("--off", action="store_true", help="stop letting them")


def access_text(attribute: AttributeSummary) -> str:
    parts = ["hidden"] * attribute.hidden
    for opening in attribute.opened_to:
        until = f" until {moment(opening.expiry)}" if opening.expiry else ""
        parts.append(f"opened to {opening.path}{until}")
    return ", ".join(parts + ["self-service"] * attribute.self_service)


def _open(context: Context, name: str, arguments: Namespace) -> AttributeSummary:
    principal = find_principal(context, arguments.principal)
    return context.client.open_attribute(name, principal, expiry=arguments.expiry)


def _close(context: Context, name: str, arguments: Namespace) -> AttributeSummary:
    return context.client.close_attribute(name, find_principal(context, arguments.principal))
