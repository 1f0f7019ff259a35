"""A failing conversation as a shell script."""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from ud_client.conformance.exchanges import Exchange

# A unit of text repeated so often that it should be written once, with its count.
_REPEATED = re.compile(r'(\\u[0-9a-f]{4}|[a-z]|\{"op":[^{}]*\},)\1{999,}')
_EXPANDED = re.compile("\0([^\0]*)\0")


def as_script(log: Sequence[Exchange], urls: Sequence[str], with_token: bool) -> str:
    """The writes in ``log``, the reads that they need, and its last request.

    It needs bash, curl and jq, and takes each GUID from the answer that gives it.
    """
    variables: dict[str, str] = {}
    lines: list[str] = []
    for exchange, captures in _needed(log):
        command = _command(exchange, variables, with_token)
        for text in captures:
            variables[text] = f"v{len(variables) + 1}"
        if captures:
            names, paths = (
                " ".join(map(variables.__getitem__, captures)),
                ",".join(captures.values()),
            )
            if len(captures) == 1:
                command = f"{names}=$({command} | jq -r {quote(paths)})"
            else:
                command = f"read {names} < <({command} | jq -r {quote(f'[{paths}] | @tsv')})"
        lines.append(command)
    nodes = sorted({exchange.node for exchange in log})
    return "\n".join([*(f"url{n + 1}={quote(urls[n].rstrip('/'))}" for n in nodes), *lines])


def _needed(log: Sequence[Exchange]) -> list[tuple[Exchange, dict[str, str]]]:
    """Each with the texts, and their jq paths, that later requests take from its answer."""
    sources: dict[str, tuple[int, str]] = {}
    for index, exchange in enumerate(log):
        for path, text in _results(exchange).items():
            sources.setdefault(text, (index, path))
    needed: list[tuple[Exchange, dict[str, str]]] = []
    later = ""
    for index, exchange in reversed(list(enumerate(log))):
        given = {t: path for t, (at, path) in sources.items() if at == index and t in later}
        if given or exchange.method != "GET" or index == len(log) - 1:
            needed.append((exchange, given))
            later += f"{exchange.target} {exchange.body.decode()} {exchange.headers}"
    return needed[::-1]


def _results(exchange: Exchange) -> dict[str, str]:
    found = {f".{name}": exchange.field(name) for name in ("id", "token", "key")}
    found |= {f".results[{index}].id": guid for index, guid in enumerate(exchange.result_ids())}
    entries = exchange.field("entries")  # of the audit log
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        for name in ("id", "at") if isinstance(entry, dict) else ():
            found[f".entries[{index}].{name}"] = entry.get(name)
    return {path: text for path, text in found.items() if text and isinstance(text, str)}


def _command(exchange: Exchange, variables: Mapping[str, str], with_token: bool) -> str:
    def word(text: str) -> str:
        return _word(text, variables)

    words = ["curl -sS"]
    if with_token and "authorization" not in exchange.headers:
        words.append(f'--oauth2-bearer "$UD_TOKEN{exchange.node + 1 if exchange.node else ""}"')
    if exchange.method != "GET":
        words.append(f"-X {exchange.method}")
    words.append(word(f"\0$url{exchange.node + 1}\0/api/{exchange.target}"))
    words += (f"-H {word(f'{name}: {value}')}" for name, value in exchange.headers.items())
    if exchange.body:
        body = word(exchange.body.decode())
        # An argument cannot be as long as the largest value.
        words.append(f"--json @- <<<{body}" if len(exchange.body) > 10_000 else f"--json {body}")
    return " ".join(words)


def _word(text: str, variables: Mapping[str, str]) -> str:
    """One shell word. What stands between two NULs is left for the shell to expand."""

    def loop(run: re.Match[str]) -> str:
        unit, times = _word(run[1], variables), len(run[0]) // len(run[1])
        return f"\0$(for _ in $(seq {times}); do printf %s {unit}; done)\0"

    text = _REPEATED.sub(loop, text)
    for found in sorted(variables, key=len, reverse=True):  # A key holds its own id.
        text = text.replace(found, f"\0${variables[found]}\0")
    pieces = _EXPANDED.split(text)
    return "".join(f'"{p}"' if n % 2 else quote(p) for n, p in enumerate(pieces) if p)
