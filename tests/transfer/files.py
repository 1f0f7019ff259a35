"""Small files to import, and ways to look at what came of them."""

from base64 import b64encode
from hashlib import sha1

from ud_proto.schema.policies import BOOKKEEPING


def entry(dn, *lines, kind="inetOrgPerson"):
    return "\n".join([f"dn: {dn},dc=x", f"objectClass: {kind}", *lines]) + "\n\n"


def unit(dn, *lines):
    return entry(dn, *lines, kind="organizationalUnit")


def group(dn, *lines):
    return entry(dn, *lines, kind="groupOfNames")


def change(dn, kind, *lines):
    return "\n".join([f"dn: {dn},dc=x", f"changetype: {kind}", *lines]) + "\n\n"


def binary(name, octets):
    return f"{name}:: {b64encode(octets).decode()}"


def ssha(password):
    return "{SSHA}" + b64encode(sha1(password.encode() + b"salt").digest() + b"salt").decode()


def reasons(findings):
    return "\n".join("line {line}: {entry}: {reason}".format(**found) for found in findings)


def members(client, target):
    held = [one for one in client.get(target).attributes if one.name == "member"]
    return sorted(value.ref_path for one in held for value in one.values)


def given_values(client, target):
    """Without what an import notes for the next one."""
    held = client.attributes(target)
    return {name: values for name, values in held.items() if name not in BOOKKEEPING}


def signs_in(client, login, password):
    body = {"login": login, "password": password}
    return client.request("POST", "/api/login", body).status == 200


def contents(client):
    """Every object but the root's identity, the machine and the schema, without its stamps."""
    found = {}
    for hit in client.search():
        if not hit.path.startswith(("/Configuration", "/Domain Controllers/")):
            whole = client.get(hit)
            values = {
                one.name: sorted(
                    (value.ref_path or value.value, value.meta) for value in one.values
                )
                for one in whole.attributes
                if one.values and one.name not in ("Std-lastSignIn", *BOOKKEEPING)  # never exported
            }
            found[hit.path] = (None if whole.system else whole.id, whole.class_, values)
    return found
