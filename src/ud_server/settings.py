"""How a daemon is to be served."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path

from attrs import field, frozen

from ud_server.errors import StartupError
from ud_server.extras import POSTGRES, S3
from ud_server.net import Address, is_loopback

DEFAULT_LISTEN = Address("127.0.0.1", 5389)
# Requests a minute: for each address, and for each user or key-holding organisation.
ANONYMOUS_BUDGET = 60
CALLER_BUDGET = 5000


@frozen(kw_only=True)
class Settings:
    """Each field is the ``udd`` option of its name. Unsafe combinations raise ``StartupError``."""

    listen: Address = DEFAULT_LISTEN
    gip_bind: Address | None = None
    ldap_listen: Address | None = None
    ldaps_listen: Address | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    trusted_proxy: Sequence[IPv4Network | IPv6Network] = ()
    no_auth: bool = False
    event_log: Path | None = None
    records_db: str | None = field(default=None, repr=False)
    records_files: str | None = None
    records_rate: int = CALLER_BUDGET
    records_anonymous_rate: int = ANONYMOUS_BUDGET

    @property
    def serves_ldap(self) -> bool:
        return bool(self.ldap_listen or self.ldaps_listen)

    def __attrs_post_init__(self) -> None:
        exposed = not is_loopback(self.listen.host)
        if (self.tls_cert is None) != (self.tls_key is None):
            raise StartupError("--tls-cert and --tls-key go together")
        _check_records_options(
            self.records_db, self.records_files, self.records_rate, self.records_anonymous_rate
        )
        if self.ldaps_listen and self.tls_cert is None:
            raise StartupError("--ldaps-listen needs --tls-cert and --tls-key")
        if self.ldap_listen and not is_loopback(self.ldap_listen.host) and self.tls_cert is None:
            raise StartupError(
                f"{self.ldap_listen} is beyond loopback, where a bind needs StartTLS, "
                "so it needs --tls-cert and --tls-key"
            )
        if self.no_auth and (exposed or self.trusted_proxy):
            raise StartupError("--no-auth works only on loopback, and not behind a proxy")
        if exposed and self.tls_cert is None and not self.trusted_proxy:
            raise StartupError(
                f"{self.listen} is beyond loopback, so it needs --tls-cert and --tls-key, "
                "or --trusted-proxy naming a proxy that provides TLS"
            )


def _check_records_options(database_url: str | None, files_url: str | None, *budgets: int) -> None:
    if database_url and not re.match("postgres(ql)?://", database_url):
        raise StartupError("--records-db takes a postgresql:// URL")
    if database_url and not files_url:
        raise StartupError("--records-db needs --records-files, so that every node finds each file")
    if files_url and "://" in files_url and not files_url.startswith("s3://"):
        raise StartupError("--records-files takes an s3:// URL or a folder")
    if min(budgets) < 0:
        raise StartupError("a rate of requests cannot be negative")
    # Here, so that a start that lacks a driver stops before it upgrades the folder.
    if database_url:
        POSTGRES.require("--records-db")
    if files_url and files_url.startswith("s3://"):
        S3.require("--records-files s3://")
