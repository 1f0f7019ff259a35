"""What other directories mean by their attributes. Names here are lower case."""

import re
from uuid import UUID

from ud_proto.mapping.ldif import LdifValue
from ud_proto.mapping.names import DERIVED_NAMES

GUID_TYPES = ("entryuuid", "objectguid", "nsuniqueid", "ipauniqueid")
# Our own additions to an exported entry, both in JSON.
SCHEMA_TYPE, META_TYPE = "udSchema", "udMeta"
# The groups that a row of a spreadsheet asks to join. No LDIF line can have this name.
GROUPS_TYPE = "member of"


_BOOKKEEPING = """
    creatorsname modifiersname entrycsn contextcsn entryid parentid numsubordinates dsentrydn
    tombstonenumsubordinates entryusn ismemberof pwdchangedtime pwdfailuretime pwdgraceusetime
    pwdlastsuccess pwdpolicysubentry whencreated whenchanged usncreated usnchanged instancetype
    objectcategory dscorepropagationdata badpwdcount badpasswordtime lastlogoff lastlogon
    lastlogontimestamp logoncount samaccounttype directreports
"""
_DERIVED = [*map(str.lower, DERIVED_NAMES), "structuralobjectclass"]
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
    **dict.fromkeys(_DERIVED, "worked out by this directory"),
    **dict.fromkeys(_SECRETS.split(), "a secret, which an ordinary attribute would expose"),
    **dict.fromkeys(("oathsecret", "ipatokenotpkey"), "a secret, kept only as a second factor"),
    **dict.fromkeys(("aci", "ntsecuritydescriptor"), "access rules are made with `ud grant`"),
    "memberof": "worked out from each group's members",
    "machinekey": "a machine joins with `ud invite`",
}
TOKEN_PARTS = frozenset(
    [
        "oathtotptoken",
        "oathtotpparams",
        "oathotplength",
        "oathhmacalgorithm",
        "oathtotptimestepperiod",
    ]
)
SIGN_IN_RULE = re.compile(
    "pwd(?!lastset)|oath|ipatoken(?!uniqueid)|ipauserauthtype|ds-pwp-|password(?!lastset)|"
    "krb(max|min)?pwd|krblast(failedauth|adminunlock)|(max|min)pwd|lockout|retrycountresettime|"
    "msds-(lockout|password|m..imumpassword|pso)|accountinactivitylimit|acctpolicysubentry"
)
_SECRET_ENDING = re.compile(
    "(pass(word|wort|wd|phrase|code)|pwd|secret|privatekey)(hash|history)?$"
)
_SECRET_PART = re.compile(
    "pass(word|wort|wd|phrase|code)|kennwort|motdepasse|contrasena|wachtwoord|losenord|"
    "secret(?!ar)|credential|(private|api|access|recovery|license|totp|otp)key|"
    "(api|access|auth|refresh|bearer)token|(recovery|backup)code|securityanswer|(nt|lm|ntlm)hash"
)
# Too short to look for inside other words, such as ``passport`` and ``shipping``.
_SECRET_WORDS = re.compile("pass|pwd?|pswd?|pin|psk|t?otp|senha|parola|haslo")
# A name with one of these says something about a secret, as ``passwordMaxAge`` does.
_ABOUT_A_SECRET = re.compile(
    "min|max|age|length|time|date|expir.*|policy|count|last|changed?|reset|lockout|attribute"
)
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def looks_secret(name: str) -> bool:
    """Another server may have guarded such an attribute with rules that do not come along."""
    if name.lower() in _SECRETS.split() or _SECRET_ENDING.search(name.lower()):
        return True
    words = [word.lower() for word in _WORD.findall(name)]
    names_one = _SECRET_PART.search("".join(words)) or any(map(_SECRET_WORDS.fullmatch, words))
    return bool(names_one) and not any(map(_ABOUT_A_SECRET.fullmatch, words))


SYNONYMS = dict.fromkeys(("nssshpublickey", "ipasshpubkey"), "sshPublicKey")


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
