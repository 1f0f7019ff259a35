"""The tokens that ``ud login`` keeps, each for the one server that gave it."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

from attrs import define, field

from ud_proto.api.converters import BadResponse, decode_response, encode


@define
class SavedLogin:
    token: str = field(repr=False)
    ca_file: str | None


@define
class _Saved:
    version: Literal[1] = 1
    # By URL, or by the absolute path of a data folder. The latest comes last.
    logins: dict[str, SavedLogin] = field(factory=dict)


def _file() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "ud", "logins.json")


def saved_logins() -> dict[str, SavedLogin]:
    try:
        return decode_response(_file().read_bytes(), _Saved).logins
    except FileNotFoundError:
        return {}
    except BadResponse as error:
        raise OSError(f"{_file()} is damaged, so delete it and sign in again: {error}") from None


def save_login(place: str, login: SavedLogin | None) -> None:
    """None forgets it. The file is readable by its owner only."""
    logins = saved_logins()
    logins.pop(place, None)
    if login is not None:
        logins[place] = login
    _file().parent.mkdir(0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=_file().parent, delete=False) as staged:
        staged.write(encode(_Saved(logins=logins)))
    os.replace(staged.name, _file())
