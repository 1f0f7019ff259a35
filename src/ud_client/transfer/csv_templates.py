"""The CSV files of other directories: how each is recognised, and what its own headings mean.

A heading is given as ``squeezed`` leaves it. Those that mean the same in any file are in
``csv_columns``. The ones here do not: elsewhere, ``State`` may be that of an account.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

# For a column that only repeats another.
REPEATED = "(repeated)"


class Template(NamedTuple):
    """``mark`` matches the row of headings, joined by line breaks. Without a column of logins,
    the first of ``login_from`` that the file has gives them."""

    mark: re.Pattern[str]
    headings: Mapping[str, str]
    login_from: tuple[str, ...] = ("userPrincipalName",)


def _template(mark: str, login_from: tuple[str, ...] | None = None, **headings: str) -> Template:
    meanings = {heading: meant for meant, some in headings.items() for heading in some.split()}
    found = Template(re.compile(mark, re.IGNORECASE | re.MULTILINE), meanings)
    return found._replace(login_from=login_from) if login_from else found


GOOGLE = _template(
    r"^email address \[required\]$|^org unit path\b",
    ("mail",),
    parent="orgunitpath",
    telephoneNumber="workphone",
    mobile="mobilephone",
    postalAddress="workaddress",
    homePostalAddress="homeaddress",
    employeeNumber="employeeid",
    title="employeetitle",
    manager="manageremail",
)
CSVDE = Template(
    re.compile(
        r"\ADN$|(?is:\A(?=.*^dn$).*^(samaccountname|distinguishedname|objectguid)$)", re.MULTILINE
    ),
    {"distinguishedname": REPEATED, "samaccountname": "sAMAccountName"},
    ("sAMAccountName",),
)
POWERSHELL = _template(
    "^(sam.?account.?name|distinguished.?name|account.?password)$",
    userPassword="accountpassword",
    telephoneNumber="officephone",
    mobile="mobilephone",
    facsimileTelephoneNumber="fax",
    physicalDeliveryOfficeName="office",
    postOfficeBox="pobox",
    l="city",
    st="state",
    groups="primarygroup",
)
ENTRA = _template(
    r"\[user.?principal.?name\]|^userprincipalname$",
    id="objectid",
    userPassword="passwordprofile",
    mobile="mobilephone",
    physicalDeliveryOfficeName="officelocation",
    l="city",
    st="state",
)
OKTA = _template(
    r"^(profile|user)\.login$|^(honorificprefix|secondemail|primaryphone)$|^okta user"
    "|^authentication source$",
    id="userid",
    uid="oktausername",
    status="oktauserstatus",
    displayName="user userfullname",
    mail="primaryemail",
    userPassword="credentialspasswordvalue",
    telephoneNumber="primaryphone",
    mobile="mobilephone",
    l="city",
    st="state",
    postalCode="zipcode",
    manager="managerid",
    managerName="manager",
)
PLAIN = _template("")
TEMPLATES = (GOOGLE, CSVDE, POWERSHELL, ENTRA, OKTA, PLAIN)

# What stands above the headings of a template, and is no title: Excel's, Entra's and PowerShell's.
PREAMBLE = re.compile(r"sep=|version: ?v\d|#TYPE ", re.IGNORECASE)

_REMARK = re.compile(r"\s*\[(required|upload only|read only|must be [^]]*)\]$", re.IGNORECASE)
_PROPERTY = re.compile(r"(.*\S)\s*\[([A-Za-z][\w ]+)\]\s*(\S*)")
_EXAMPLE = re.compile(r" *(example:|chris@contoso\.com)", re.IGNORECASE)
_OKTA_PREFIX = re.compile(r"^(profile|user)\.(?=[a-z]\w*$)")


def template_of(headings: list[str]) -> Template:
    row = "\n".join(headings)
    return next(template for template in TEMPLATES if template.mark.search(row))


def is_example(cells: list[str], template: Template) -> bool:
    """Entra's template comes with a made-up user, whose password everybody knows."""
    return template is ENTRA and any(map(_EXAMPLE.match, cells))


def plain_heading(heading: str, template: Template) -> str:
    """Without what a template adds to it. Entra's labels are translated, and its brackets not."""
    heading = _REMARK.sub("", heading)
    if template is ENTRA and (match := _PROPERTY.fullmatch(heading)):
        # "Block sign in (Yes/No) [accountEnabled]" means the opposite of its property.
        is_reversed = "enabled" in match[2].lower() and "enabled" not in match[1].lower()
        return "blockSignIn" if is_reversed else match[2]
    return _OKTA_PREFIX.sub("", heading) if template is OKTA else heading
