"""A small company behind a real listener, and the two families of client that talk to it."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import ldap3
import pytest

import ud_server
from ud_client import Client
from ud_proto.syntax.password_hashes import SALT_BYTES, hash_password

SUFFIX = "dc=ud,dc=internal"
PEOPLE, GROUPS = f"OU=People,{SUFFIX}", f"OU=Groups,{SUFFIX}"
ADMIN, READER = f"CN=admin,{SUFFIX}", f"CN=reader,{SUFFIX}"
KIT, ADA = f"CN=Kit Marsh,{PEOPLE}", rf"CN=Lee\, Ada,{PEOPLE}"
DEVS, STAFF = f"CN=devs,{GROUPS}", f"CN=staff,{GROUPS}"
PASSWORD = "correct horse"
_HASH = hash_password(PASSWORD.encode(), os.urandom(SALT_BYTES))


def populate(client):
    def user(parent, name, login, **attributes):
        attributes = {key.replace("_", "-"): value for key, value in attributes.items()}
        return client.create(
            parent, name, "user", {"Std-uid": login, "Std-password": _HASH} | attributes
        )

    client.add("/", "Std-admins", user("/", "admin", "admin"))
    client.add("/", "Std-readers", user("/", "reader", "reader"))
    client.create("/", "People", "organizationalUnit")
    client.create("/", "Groups", "organizationalUnit")
    kit = user(
        "/People",
        "Kit Marsh",
        "kit",
        surname="Marsh",
        givenName="Kit",
        email="kit@example.org",
        Std_uidNumber=1000,
        Std_gidNumber=500,
        Std_homeDirectory="/home/kit",
    )
    ada = user("/People", "Lee, Ada", "ada", surname="Lee", Std_manager=kit)
    devs = client.create("/Groups", "devs", "group", {"member": kit, "Std-gidNumber": 500})
    client.create("/Groups", "staff", "group", {"member": [devs, ada]})


class Company:
    def __init__(self, client, url, stack):
        self.client, self.url, self._stack = client, url, stack
        populate(client)
        self.admin, self.reader = self.connect(ADMIN), self.connect(READER)

    def user(self, name, parent="/People", **attributes):
        """Make one with the usual password, and return its DN."""
        self.client.create(parent, name, "user", {"Std-password": _HASH} | attributes)
        return ",".join([f"CN={name}", *(f"OU={ou}" for ou in parent.split("/")[:0:-1]), SUFFIX])

    def connect(self, dn=None, schema=False):
        """With ``schema`` ldap3 loads ours, and checks every name against it."""
        server = ldap3.Server(self.url, get_info=ldap3.ALL if schema else ldap3.NONE)
        connection = ldap3.Connection(
            server,
            dn,
            dn and PASSWORD,
            check_names=schema,
            return_empty_attributes=False,
            receive_timeout=60,
            auto_escape=False,
        )
        assert connection.bind(), connection.result
        self._stack.callback(connection.strategy.close)
        return connection

    def tool(self, name, *arguments, dn=ADMIN, **options):
        credentials = ("-D", dn, "-w", PASSWORD) if dn else ()
        return tool(name, self.url, *credentials, *arguments, **options)


def tool(name, url, *arguments, input=None, env=None):
    """Run one of OpenLDAP's clients. Its exit status is the result code."""
    if shutil.which(name) is None:
        pytest.skip("needs ldap-utils")
    return subprocess.run(
        [name, "-x", "-H", url, *arguments],
        input=input,
        capture_output=True,
        text=True,
        timeout=120,
        env=os.environ | (env or {}),
    )


@contextmanager
def served_company():
    with ud_server.ephemeral(ldap=True) as server, ExitStack() as stack:
        client = stack.enter_context(Client(server.url, token=server.token))
        yield Company(client, server.ldap_url, stack)


def entries(connection, filter_="(objectClass=*)", attributes=("1.1",), base=SUFFIX, **options):
    """By DN, each entry's attributes as text. The search must succeed."""
    connection.search(base, filter_, attributes=list(attributes), **options)
    assert code(connection) == 0, connection.result
    return {
        found["dn"]: {
            name: sorted(value.decode(errors="surrogateescape") for value in values or ())
            for name, values in found["raw_attributes"].items()
        }
        for found in connection.response
    }


def read(connection, dn, *attributes):
    (found,) = entries(connection, attributes=attributes, base=dn, search_scope=ldap3.BASE).values()
    return found


def code(connection):
    return connection.result["result"]


def bind(connection, dn, password=PASSWORD):
    connection.user, connection.password, connection.authentication = dn, password, ldap3.SIMPLE
    connection.bind()
    return code(connection)
