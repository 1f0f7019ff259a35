"""What other directories mean by their attributes. Names here are lower case."""

import re
from collections.abc import Callable
from uuid import UUID

from ud_proto.mapping.ldif import LdifValue
from ud_proto.schema.standard import ACCOUNT_EXPIRES, COMMON_NAME, DISABLED, OBJECT_CLASS, SSH_KEY
from ud_proto.syntax import SYNTAXES, format_timestamp
from ud_proto.syntax.generalized_time import from_generalized_time

GUID_TYPES = ("entryuuid", "objectguid", "nsuniqueid", "ipauniqueid")
# Our own additions to an exported entry, both in JSON.
SCHEMA_TYPE, META_TYPE = "udSchema", "udMeta"
# The groups that a row of a spreadsheet asks to join. No LDIF line can have this name.
GROUPS_TYPE = "member of"

_US_FROM_1601_TO_1970 = 11_644_473_600_000_000

_BOOKKEEPING = """
    creatorsname modifiersname entrycsn contextcsn entryid parentid numsubordinates dsentrydn
    tombstonenumsubordinates entryusn ismemberof pwdchangedtime pwdfailuretime pwdgraceusetime
    pwdlastsuccess pwdpolicysubentry whencreated whenchanged usncreated usnchanged instancetype
    objectcategory dscorepropagationdata badpwdcount badpasswordtime lastlogoff lastlogon
    lastlogontimestamp logoncount samaccounttype directreports
"""
_DERIVED = """
    entrydn distinguishedname name createtimestamp modifytimestamp hassubordinates
    subschemasubentry structuralobjectclass
"""
_SECRETS = """
    unicodepwd dbcspwd ntpwdhistory lmpwdhistory supplementalcredentials sambantpassword
    sambalmpassword sambapasswordhistory ipanthash krbprincipalkey krbextradata krbmkey krb5key
    krbpwdhistory pwdhistory passwordhistory authpassword userpkcs12 unixuserpassword oathsecret
    mssfu30password ms-mcs-admpwd mslaps-password mslaps-encryptedpassword msds-managedpassword
    msfve-recoverypassword ipatokenotpkey nssymmetrickey nsds5replicacredentials olcrootpw
    unhashed-user-password cleartextpassword std-apikey
"""
LEFT_OUT: dict[str, str] = {
    **dict.fromkeys(_BOOKKEEPING.split(), "the old server's own bookkeeping"),
    **dict.fromkeys(_DERIVED.split(), "worked out by this directory"),
    **dict.fromkeys(_SECRETS.split(), "a secret, which an ordinary attribute would expose"),
    **dict.fromkeys(("aci", "ntsecuritydescriptor"), "access rules are made with `ud grant`"),
    "memberof": "worked out from each group's members",
    "machinekey": "a machine joins with `ud invite`",
}
# Another server may have guarded such an attribute with rules that do not come along.
SECRET_NAME = re.compile("(pass(word|wort|wd|phrase|code)|pwd|secret|privatekey)(hash|history)?$")

SYNONYMS = {
    "uniquemember": "member",
    "memberuid": "member",
    "cn": COMMON_NAME,
    "objectclass": OBJECT_CLASS,
    "nssshpublickey": SSH_KEY,
    "ipasshpubkey": SSH_KEY,
}


def guid_text(value: LdifValue) -> str:
    """Raises ``ValueError``. Active Directory's is 16 bytes, the first three fields reversed."""
    octets = value.encode() if isinstance(value, str) else value
    return str(UUID(bytes_le=octets) if len(octets) == 16 else UUID(octets.decode()))


def sid_text(value: LdifValue) -> LdifValue:
    """A binary security identifier as ``S-1-...``. Anything else is returned as it is."""
    octets = value.encode() if isinstance(value, str) else value
    if len(octets) < 8 or octets[0] != 1 or len(octets) != 8 + 4 * octets[1]:
        return value
    parts = [int.from_bytes(octets[at : at + 4], "little") for at in range(8, len(octets), 4)]
    return "-".join(map(str, ["S-1", int.from_bytes(octets[2:8]), *parts]))


def rfc_3339(text: str) -> str:
    """A generalized time, or an offset without its colon, in our spelling."""
    if text[:10].isdecimal():
        return from_generalized_time(text)
    return re.sub(r"([+-]\d\d)(\d\d)\Z", r"\1:\2", text)


def _if_true(text: str) -> str | None:
    return "true" if text.lower() == "true" else None


def _account_control(text: str) -> str | None:
    return "true" if int(text) & 2 else None


def _file_time(text: str) -> str | None:
    """Tenths of a microsecond since 1601. Zero and the largest integer both mean never."""
    if int(text) in (0, 2**63 - 1):
        return None
    return format_timestamp(int(text) // 10 - _US_FROM_1601_TO_1970)


# An account that could not sign in there must not be able to here.
ACCOUNT_STATES: dict[str, tuple[str, Callable[[str], str | None]]] = {
    "nsaccountlock": (DISABLED, _if_true),
    "useraccountcontrol": (DISABLED, _account_control),
    "pwdaccountlockedtime": (DISABLED, lambda _: "true"),
    "accountexpires": (ACCOUNT_EXPIRES, _file_time),
    "pwdendtime": (ACCOUNT_EXPIRES, lambda text: SYNTAXES["timestamp"](rfc_3339(text))),
}
