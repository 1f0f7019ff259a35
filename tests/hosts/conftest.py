import re
from contextlib import ExitStack

import pytest

from tests.daemons import Udd
from tests.hosts.host import booted_host
from tests.hosts.site_admin import SiteAdmin
from tests.server.certificates import self_signed


@pytest.fixture(scope="module")
def certificate_and_key(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def site(certificate_and_key):
    certificate, key = certificate_and_key
    options = ("--ldap-listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key)
    with Udd(None, *options) as daemon, ExitStack() as stack:
        url = re.search(r"ldap://127\.0\.0\.1:\d+", daemon.output)[0]
        yield SiteAdmin(stack.enter_context(daemon.client(trust=certificate)), url, stack)


@pytest.fixture(scope="module")
def host(site, certificate_and_key):
    with booted_host(site.url, certificate_and_key[0]) as host:
        yield host
