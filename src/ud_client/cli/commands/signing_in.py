"""``ud login``, ``ud logout``, ``ud whoami`` and ``ud console``."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from ud_client.cli.arguments import text
from ud_client.cli.browser_links import browser_link
from ud_client.cli.commands.rights import grant_lines
from ud_client.cli.context import DEFAULT_DATA_DIR, CommandError, Context
from ud_client.cli.output import moment
from ud_client.cli.passwords import add_password_stdin, read_code, read_password
from ud_client.cli.principals import principal_name
from ud_client.cli.saved_logins import SavedLogin, save_login
from ud_client.errors import TransportError
from ud_proto.api.payloads.accounts import Identity, LoginReply
from ud_proto.errors import SecondFactorRequired, Unauthorized

_FIRST_STEPS = {
    "password-change": "You must change your password before anything else: `ud user passwd`",
    "enrolment": "You must add a second factor before anything else: `ud user totp`",
}


def login(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Later commands to this server use the token, unless they are given UD_TOKEN or "
        "--data-dir. With --json the token is printed too."
    )
    parser.add_argument("login", metavar="LOGIN", type=principal_name)
    add_password_stdin(parser)
    parser.add_argument(
        "--code", type=text, help="a TOTP code or a recovery code; by default it is asked for"
    )
    parser.set_defaults(run=_login)


def _login(context: Context, arguments: Namespace) -> None:
    client = context.client
    password = read_password(arguments.password_stdin, new=False)
    try:
        reply = sign_in(context, arguments.login, password, arguments.code)
    except SecondFactorRequired:
        reply = sign_in(context, arguments.login, password, read_code(arguments.password_stdin))
    until = moment(reply.expires_at)
    context.show(reply, f"Signed in to {client.url} as {arguments.login} until {until}")
    if os.environ.get("UD_TOKEN", "").strip():
        context.note("UD_TOKEN is set, and is used in place of this login until you unset it")
    elif os.path.isdir(DEFAULT_DATA_DIR) and context.place != os.path.abspath(DEFAULT_DATA_DIR):
        context.note(f"In this folder ud means ./{DEFAULT_DATA_DIR} unless given --url or UD_URL")


def sign_in(context: Context, name: str, password: str, code: str | None = None) -> LoginReply:
    context.client.token = None
    try:
        reply = context.client.login(name, password, code=code)
    except ValueError as error:
        raise CommandError(str(error)) from error
    trust = context.server.trust
    ca_file = os.path.abspath(trust) if isinstance(trust, str) else None
    save_login(context.place, SavedLogin(reply.token, ca_file))
    if reply.must_first:
        context.note(_FIRST_STEPS[reply.must_first])
    return reply


def logout(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_logout)


def _logout(context: Context, arguments: Namespace) -> None:
    place = context.place
    if (saved := context.saved_logins.get(place)) is None:
        raise CommandError(f"you are not signed in to {place}")
    save_login(place, None)
    try:
        context.client.token = saved.token
        context.client.logout()
    except Unauthorized:
        pass  # it had ended already
    except (TransportError, OSError) as error:
        context.note(f"the token is forgotten here, but the server could not be told: {error}")
    context.show({"server": place}, f"Signed out of {place}")


def whoami(parser: ArgumentParser) -> None:
    parser.set_defaults(run=_whoami)


def _whoami(context: Context, arguments: Namespace) -> None:
    identity = context.client.whoami()
    context.show(identity, lambda: _identity_lines(identity))


def _identity_lines(identity: Identity) -> Iterator[str]:
    if identity.id is None:
        yield "The admin token, which can do everything"
        return
    name = identity.path or identity.id
    by = f"a key of {identity.scope} scope" if identity.via == "key" else "password"
    yield f"{identity.login} ({name}), by {by}" if identity.login else f"{name}, by {by}"
    if identity.must_first:
        yield _FIRST_STEPS[identity.must_first]
    yield from grant_lines(identity.grants)


def console(parser: ArgumentParser) -> None:
    parser.epilog = "The link works once, within 15 minutes, and signs the browser in as you."
    parser.add_argument("--open", action="store_true", help="open it in a browser too")
    parser.set_defaults(run=_console)


def _console(context: Context, arguments: Namespace) -> None:
    url = browser_link(context, context.client.console_link())
    context.show({"url": url}, url)
    if arguments.open:
        import webbrowser

        webbrowser.open(url)
