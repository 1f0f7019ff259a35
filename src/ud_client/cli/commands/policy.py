"""``ud policy``."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from typing import Final, get_args

from attrs import fields_dict

from ud_client.cli.arguments import positive
from ud_client.cli.context import CommandError, Context
from ud_client.cli.principals import find_principal, principal_name
from ud_client.cli.times import duration, duration_text
from ud_proto.api.payloads.sign_in import PolicyPayload, PolicyRules, RuleName

# Each rule's option, the kind of its value, and its help.
_OPTIONS: Final = {
    "min_length": ("min-length", "N", "the fewest characters in a new password (default 12)"),
    "refuse_guessable": ("refuse-guessable", "", "refuse easily guessed passwords (the default)"),
    "max_age_seconds": ("max-age", "LENGTH", "a password must be changed after 90d, 52w..."),
    "passwords_remembered": ("no-reuse", "N", "refuse the last N passwords, at most 24"),
    "require_second_factor": ("second-factor", "", "require TOTP or a passkey"),
    "require_ldap_code": ("ldap-code", "", "in an LDAP bind, the code must follow the password"),
    "lockout_failures": ("lockout", "N", "lock an account after N failures in a row"),
    "lockout_seconds": ("lockout-for", "LENGTH", "how long a lockout lasts (default 15m)"),
}
_WIRE_NAMES: Final[dict[str, RuleName]] = {
    _OPTIONS[rule][0]: name
    for rule, name in zip(fields_dict(PolicyRules), get_args(RuleName), strict=True)
}


def policy(parser: ArgumentParser) -> None:
    parser.epilog = "The strictest of the domain's rules and an account's groups' rules applies."
    parser.set_defaults(run=_list)
    commands = parser.add_subparsers(metavar="SUBCOMMAND")
    commands.add_parser("list", aliases=["show"], help="show the domain's and the groups' rules")

    setting = commands.add_parser(
        "set",
        help="set rules, and leave the others as they are",
        epilog="Example: ud policy set --group admins --min-length 16 --second-factor",
    )
    for rule, (option, kind, summary) in _OPTIONS.items():
        if kind:
            parse = positive if kind == "N" else _seconds
            setting.add_argument(f"--{option}", dest=rule, type=parse, metavar=kind, help=summary)
        else:
            setting.add_argument(
                f"--{option}", dest=rule, action=BooleanOptionalAction, help=summary
            )
    setting.set_defaults(run=_set)

    unsetting = commands.add_parser("unset", help="take rules away")
    names = [*_WIRE_NAMES, "all"]
    unsetting.add_argument("rules", nargs="+", choices=names, metavar="RULE", help=", ".join(names))
    unsetting.set_defaults(run=_unset)
    for command in (setting, unsetting):
        command.add_argument("--group", type=principal_name, help="default: the whole domain")


def _seconds(word: str) -> int:
    return int(duration(word).total_seconds())


def rule_lines(rules: PolicyRules) -> Iterator[str]:
    for rule, (option, kind, _) in _OPTIONS.items():
        if (value := getattr(rules, rule)) is not None:
            shown = duration_text(value) if kind == "LENGTH" else value
            yield f"  {option:<17} {shown if kind else 'yes' if value else 'no'}"


def _policy_lines(found: PolicyPayload) -> Iterator[str]:
    if found.on.path == "/":
        yield "The whole domain"
        yield from rule_lines(found.effective)
    else:
        yield f"Members of {found.on.path}, where it is stricter"
        yield from list(rule_lines(found.rules)) or ["  no rules"]


def _list(context: Context, arguments: Namespace) -> None:
    found = context.client.policies()
    context.show(found, lambda: (line for one in found for line in _policy_lines(one)))


def _holder(context: Context, arguments: Namespace) -> str:
    return find_principal(context, arguments.group, "group") if arguments.group else "/"


def _set(context: Context, arguments: Namespace) -> None:
    rules = PolicyRules(**{rule: getattr(arguments, rule) for rule in _OPTIONS})
    if rules == PolicyRules():
        raise CommandError("name a rule to set: `ud policy set --help` lists them")
    reply = context.client.set_policy(_holder(context, arguments), rules)
    context.show(reply, lambda: _policy_lines(reply))
    for rule, (option, _, _) in _OPTIONS.items():
        if getattr(rules, rule) not in (None, getattr(reply.effective, rule)):
            context.note(f"--{option} has no effect for now, since a stricter rule applies")


def _unset(context: Context, arguments: Namespace) -> None:
    options = _WIRE_NAMES if "all" in arguments.rules else arguments.rules
    unset = [_WIRE_NAMES[option] for option in options]
    reply = context.client.set_policy(_holder(context, arguments), unset=unset)
    context.show(reply, lambda: _policy_lines(reply))
