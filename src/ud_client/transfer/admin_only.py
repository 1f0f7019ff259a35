"""What in a plan the server would refuse a delegate, said beforehand and with the way out."""

import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property

from ud_client.client import Client
from ud_client.transfer.catalogue import Catalogue
from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.report import Finding
from ud_proto.api.payloads.accounts import Identity
from ud_proto.schema.sign_in import TOTP

_ADMIN = "needs an admin of the root"


class AdminOnly:
    def __init__(self, client: Client, catalogue: Catalogue) -> None:
        self._client, self._catalogue = client, catalogue

    def secrets(self, desired: Iterable[DesiredEntry]) -> Iterator[Finding]:
        giving = (one for one in desired if one.passwords is not None or TOTP in one.values)
        for one in giving:
            if self._caller.root_admin:
                return
            word, name = (
                ("TOTP secret", TOTP) if one.passwords is None else ("password", "userPassword")
            )
            reason = f"importing its {word} {_ADMIN}. Take it out of the file, or add --skip {name}"
            yield one.entry.finding(reason, name)

    def attributes(self, written: set[str]) -> Iterator[Finding]:
        """``written`` are the wire names of those that the plan gives values."""
        catalogue = self._catalogue
        if any(catalogue.operations()) and not self._caller.root_admin:
            new = catalogue.hidden_by_default
            what = ", ".join(new) or "; ".join(catalogue.defined)
            then = f", and then {self._opening(new)}" if new else ""
            reason = f"the file extends the schema ({what}), which {_ADMIN}"
            yield Finding(0, "", f"{reason}. Have one run this import once{then}")
        if hidden := sorted(name for name in written if catalogue.attributes[name].withheld):
            reason = f"the file gives what is hidden from you ({', '.join(hidden)})"
            yield Finding(0, "", f"{reason}. Have an admin of the root run {self._opening(hidden)}")

    def _opening(self, names: list[str]) -> str:
        caller = shlex.quote(self._caller.path or "USER")
        return ", ".join(f"`ud schema open {name} {caller}`" for name in names)

    @cached_property
    def _caller(self) -> Identity:
        return self._client.whoami()
