"""The clear passwords that their users could not choose here, under the policy that a plan leaves.

They are kept, as they worked in the source. Nothing can tell how weak a hashed one is.
"""

from collections.abc import Iterable, Iterator, Sequence

from ud_client.transfer.desired_state import DesiredEntry
from ud_client.transfer.links import link_to
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.passwords import ClearPassword
from ud_client.transfer.planned_policies import PlannedPolicies
from ud_client.transfer.report import Finding
from ud_client.transfer.writes import Write
from ud_proto.auth.password_strength import NAME_ATTRIBUTES, weakness_of
from ud_proto.errors import PasswordTooShort
from ud_proto.syntax.password_hashes import password_bytes


def weak_passwords(
    desired: Iterable[DesiredEntry], writes: Sequence[Write], lookups: Lookups
) -> Iterator[Finding]:
    """The estimator's own reason is left out, since it would hint at the password."""
    clear = [
        (one, one.passwords[0])
        for one in desired
        if one.passwords and isinstance(one.passwords[0], ClearPassword)
    ]
    if not (clear and lookups.at("/")):
        return  # only an admin of the root imports a password
    policies = PlannedPolicies(writes, lookups)
    for one, password in clear:
        entry = one.entry
        values = (entry.held.attributes if entry.held else {}) | one.values
        names = [entry.name, *(text for name in NAME_ATTRIBUTES for text in values.get(name, ()))]
        policy = policies.of(link_to(entry))
        if weakness := weakness_of(password_bytes(password), names, policy):
            is_short = isinstance(weakness, PasswordTooShort)
            why = f"under {policy.min_length} characters" if is_short else "easy to guess"
            reason = f"the file gives it a password that it could not choose here, as it is {why}"
            yield entry.finding(reason, "userPassword")
