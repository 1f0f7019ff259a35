"""The subcommands of ``ud user`` for passwords, invitations and second factors."""

import os
import sys
from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Iterator
from datetime import UTC, datetime

from ud_client.cli.arguments import text
from ud_client.cli.browser_links import browser_link, works_only_here
from ud_client.cli.commands.policy import rule_lines
from ud_client.cli.commands.signing_in import sign_in
from ud_client.cli.context import Context
from ud_client.cli.output import moment
from ud_client.cli.passwords import (
    add_password_stdin,
    read_code,
    read_current_password,
    read_password,
)
from ud_client.cli.principals import add_principal, find_principal
from ud_client.cli.times import add_expiry
from ud_proto.api.payloads.accounts import ObjectRef
from ud_proto.api.payloads.sign_in import SignInStatus, TotpOffer
from ud_proto.errors import NotFound, SecondFactorRequired, WrongCode

_CODE_TRIES = 3


def add_credential_commands(commands: "_SubParsersAction[ArgumentParser]") -> None:
    for name, summary, run, is_optional in (
        ("passwd", "set a password", _passwd, True),
        ("invite", "print a one-time link with which a user sets a password", _invite, False),
        ("unlock", "end a lockout", _unlock, False),
        ("status", "show a user's state, policy, password and second factors", _status, True),
        ("totp", "add an authenticator app as a second factor", _totp, True),
        ("passkeys", "list or remove passkeys, which the console adds", _passkeys, True),
        ("recovery-codes", "replace the recovery codes", _recovery_codes, True),
        ("clear-factors", "remove all of a user's second factors", _clear_factors, True),
    ):
        command = commands.add_parser(
            name, aliases=["password"] if name == "passwd" else [], help=summary
        )
        add_principal(command, "user", "?" if is_optional else None)
        command.set_defaults(run=run)
    passwd, invite, totp = (commands.choices[name] for name in ("passwd", "invite", "totp"))
    passwd.epilog = "For your own, standard input gives the current password, then the new one."
    add_password_stdin(passwd)
    passwd.add_argument("--remove", action="store_true", help="leave the user with no password")
    add_must_change(passwd)
    invite.epilog = "It lasts three days, works on any node, and ends any earlier link."
    add_expiry(invite).add_argument("--withdraw", action="store_true", help="end the user's link")
    totp.add_argument("--remove", action="store_true", help="remove the secret instead")
    commands.choices["passkeys"].add_argument("--remove", type=text, metavar="ID")

    accept = commands.add_parser("accept", help="set your password with an invitation's link")
    accept.add_argument("link", metavar="LINK", type=text)
    add_password_stdin(accept)
    accept.set_defaults(run=_accept)


def add_must_change(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--must-change", action="store_true", help="the user must change it at first use"
    )


def _find_user(context: Context, word: str | None) -> tuple[ObjectRef, bool]:
    """The user, and whether that is the caller, who may not be allowed to look anything up yet."""
    me = context.client.whoami()
    if me.id and word in (None, me.id, me.path, me.login):
        return ObjectRef(me.id, me.path or me.id), True
    found = context.client.get(find_principal(context, word, "user"))
    return ObjectRef(found.id, found.path or found.id), found.id == me.id


def _account(context: Context, arguments: Namespace) -> tuple[ObjectRef, str | None]:
    """The user, and the current password if the user is the caller and has one."""
    found, is_own = _find_user(context, arguments.user)
    try:
        is_needed = is_own and context.client.sign_in_status(found).password_changed_at
    except NotFound:
        is_needed = False  # release 0.1.0
    from_stdin = getattr(arguments, "password_stdin", False)
    return found, read_current_password(from_stdin) if is_needed else None


def _passwd(context: Context, arguments: Namespace) -> None:
    client, (found, current) = context.client, _account(context, arguments)
    if arguments.remove:
        client.remove_password(found, current=current)
        context.show({"id": found.id}, f"Removed the password of {found.path}")
        return
    me = client.whoami()
    password = read_password(arguments.password_stdin, new=True, follows_current=bool(current))
    client.set_password(found, password, current=current, must_change=arguments.must_change)
    context.show({"id": found.id}, f"Set the password of {found.path}")
    if me.id == found.id and me.login and context.saved_login:
        try:
            sign_in(context, me.login, password)  # the change ended the saved token
        except SecondFactorRequired:
            context.note("That ended your login: `ud login` again, with a new code")


def _invite(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    if arguments.withdraw:
        context.client.withdraw_invitation(found)
        context.show({"user": found}, f"Withdrew any invitation for {found}")
        return
    reply = context.client.invite_user(found, expiry=arguments.expiry)
    url = browser_link(context, context.client.url.rstrip("/") + reply.path)
    context.show({"url": url, "secret": reply.secret, "expiresAt": reply.expires_at}, url)
    context.note(f"It works once, until {moment(reply.expires_at)}, at any node's address")
    if works_only_here(url):
        context.note("For someone on another machine, put the address that they use in the link")


def _accept(context: Context, arguments: Namespace) -> None:
    options, (url, is_link, _) = context.options, arguments.link.partition("/#invitation=")
    if is_link and not (options.url or options.data_dir or os.environ.get("UD_URL")):
        options.url = url
    context.client.token = None  # the link chose this server, so no credential goes to it
    password = read_password(arguments.password_stdin, new=True)
    invitee = context.client.accept_invitation(arguments.link, password)
    then = f": `ud login {invitee.login}` signs you in" if invitee.login else ""
    context.show(invitee, f"Your password is set{then}")


def _unlock(context: Context, arguments: Namespace) -> None:
    found = find_principal(context, arguments.user, "user")
    context.client.unlock(found)
    context.show({"user": found}, f"Unlocked {found}")


def _status(context: Context, arguments: Namespace) -> None:
    status = context.client.sign_in_status(_find_user(context, arguments.user)[0])
    context.show(status, lambda: _status_lines(status))


def _is_past(timestamp: str) -> bool:
    return datetime.fromisoformat(timestamp) <= datetime.now(UTC)


def _status_lines(status: SignInStatus) -> Iterator[str]:
    if status.disabled:
        yield "The account is disabled"
    if status.starts_at:
        yield f"The account does not start until {moment(status.starts_at)}"
    if ends := status.expires_at:
        yield f"The account {'expired' if _is_past(ends) else 'expires'} at {moment(ends)}"
    changed = status.password_changed_at
    yield f"Password: set {moment(changed)}" if changed else "Password: none"
    if ends := status.password_expires_at:
        yield f"The password {'expired at' if _is_past(ends) else 'lasts until'} {moment(ends)}"
    for label, at in (
        ("Locked out until", status.locked_until),
        ("Invited until", status.invited_until),
    ):
        if at:
            yield f"{label} {moment(at)}"
    if status.must_change:
        yield "The password must be changed at the next sign-in"
    yield f"TOTP: {'yes' if status.totp else 'no'}"
    for key in status.passkeys:
        yield f"Passkey {key.id}: {key.name or 'unnamed'}, for {key.domain}"
    if status.totp or status.passkeys:
        yield f"Recovery codes left: {status.recovery_codes}"
    yield "Policy:"
    yield from rule_lines(status.policy)


def _totp(context: Context, arguments: Namespace) -> None:
    client, (found, current) = context.client, _account(context, arguments)
    if arguments.remove:
        client.remove_totp(found, current=current)
        context.show({"id": found.id}, f"Removed the TOTP secret of {found.path}")
        return
    _show_offer(context, client.offer_totp(found, current=current))
    for tries_left in reversed(range(_CODE_TRIES if sys.stdin.isatty() else 1)):
        try:
            codes = client.confirm_totp(found, read_code())
        except WrongCode as error:
            if not tries_left:
                raise
            context.note(str(error))
        else:
            context.note(f"From now on {found.path} signs in with a code")
            _show_codes(context, codes)
            return


def _show_offer(context: Context, offer: TotpOffer) -> None:
    """On standard error, which leaves the output to the recovery codes."""
    context.note("Give this to an authenticator app, and then type the code that it shows:")
    if sys.stderr.isatty():
        import segno

        segno.make_qr(offer.uri).terminal(sys.stderr, border=2, compact=True)
    context.note(offer.uri)


def _passkeys(context: Context, arguments: Namespace) -> None:
    if arguments.remove is not None:
        found, current = _account(context, arguments)
        context.client.remove_passkey(found, arguments.remove, current=current)
        context.show({"id": found.id}, f"Removed a passkey of {found.path}")
        return
    held = context.client.sign_in_status(find_principal(context, arguments.user, "user")).passkeys
    rows = ((key.id, key.name, key.domain, moment(key.created_at)) for key in held)
    context.show_table(held, ("id", "name", "domain", "added"), rows)


def _show_codes(context: Context, codes: list[str]) -> None:
    if codes:
        context.note("Keep these recovery codes safe. Each stands in once for a lost factor:")
    context.show({"recoveryCodes": codes}, lambda: codes)


def _recovery_codes(context: Context, arguments: Namespace) -> None:
    found, current = _account(context, arguments)
    _show_codes(context, context.client.renew_recovery_codes(found, current=current))


def _clear_factors(context: Context, arguments: Namespace) -> None:
    found, current = _account(context, arguments)
    context.client.remove_second_factors(found, current=current)
    context.show({"id": found.id}, f"Removed the second factors of {found.path}")
