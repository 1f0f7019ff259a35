"""Shell completion. Each script hands the words so far to ``ud --complete``."""

import shlex
from argparse import Action, ArgumentParser, Namespace
from contextlib import suppress

from ud_client.cli.arguments import attribute_name, class_name, object_name, text
from ud_client.cli.context import CommandError, Context
from ud_client.cli.output import printable
from ud_client.cli.parsers import actions, command_parser, global_parser, subcommands
from ud_client.cli.principals import principal_name
from ud_client.cli.table import COMMANDS
from ud_client.errors import TransportError
from ud_proto.errors import DirectoryError

# A key press must not hang on a server that is away.
_TIMEOUT_S = 2.0

_SCRIPTS = {
    "bash": r"""_ud() {
    local candidate
    COMPREPLY=()
    while IFS= read -r candidate; do
        COMPREPLY+=("$(printf %q "$candidate")")
    done < <(ud --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    if [[ ${COMPREPLY[0]} == */ ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _ud ud""",
    "zsh": r"""_ud() {
    local -a found
    found=(${(f)"$(ud --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    (( $#found )) || { _files; return }
    compadd -S '' -- ${(M)found:#*/}
    compadd -- ${found:#*/}
}
compdef _ud ud""",
    "fish": "complete -c ud -n '__fish_seen_subcommand_from import export backup records' -F\n"
    "complete -c ud -f -a "
    "'(ud --complete (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'",
}


def completion(parser: ArgumentParser) -> None:
    parser.epilog = 'For bash, put  eval "$(ud completion bash)"  in ~/.bashrc.'
    parser.add_argument("shell", choices=list(_SCRIPTS))
    parser.set_defaults(run=lambda _, arguments: print(_SCRIPTS[arguments.shell]))


def print_candidates(typed: list[str]) -> None:
    """``typed`` ends with the word under the cursor, which may be empty."""
    *before, current = [_unquoted(word) for word in typed] or [""]
    with suppress(SystemExit, DirectoryError, TransportError, CommandError, OSError):
        options, words = global_parser().parse_known_args(before)
        options.timeout = _TIMEOUT_S
        for candidate in _candidates(options, words, current):
            if candidate.lower().startswith(current.lower()) and printable(candidate) == candidate:
                print(candidate)


def _unquoted(word: str) -> str:
    for closing in ("", '"', "'"):
        with suppress(ValueError):
            return " ".join(shlex.split(word + closing))
    return word


def _candidates(options: Namespace, words: list[str], current: str) -> list[str]:
    if not words:
        return _flags(global_parser()) if current.startswith("-") else list(COMMANDS)
    if words[0] not in COMMANDS:
        return []
    parser, words = command_parser(words[0]), words[1:]
    while words and words[0] in subcommands(parser):
        parser, words = subcommands(parser)[words[0]], words[1:]
    if current.startswith("-"):
        return _flags(parser) + _flags(global_parser())
    action = _next_argument(parser, words)
    if action is None:
        return []
    if action.choices:
        return list(action.choices)
    return _from_server(Context(options), action.type, current)


def _flags(parser: ArgumentParser) -> list[str]:
    return [flag for action in actions(parser) for flag in action.option_strings if flag[1] == "-"]


def _next_argument(parser: ArgumentParser, words: list[str]) -> Action | None:
    options = {flag: action for action in actions(parser) for flag in action.option_strings}
    positionals = [action for action in actions(parser) if not action.option_strings]
    awaited = None
    for word in words:
        if awaited:
            awaited = None
        elif word in options:
            awaited = None if options[word].nargs == 0 else options[word]
        elif positionals and positionals[0].nargs not in ("*", "+"):
            del positionals[0]
    return awaited or next(iter(positionals), None)


def _from_server(context: Context, kind: object, current: str) -> list[str]:
    try:
        if kind is attribute_name:
            return [found.name for found in context.client.schema().attributes]
        if kind is class_name:
            return [found.name for found in context.client.schema().classes]
        if kind is object_name or (kind in (text, principal_name) and current.startswith("/")):
            folder = current[: current.rfind("/") + 1] if current else "/"
            return [
                folder + child.name + ("/" if child.has_children else "")
                for child in context.client.children(object_name(folder or "/"))
            ]
        return []
    finally:
        context.close()
