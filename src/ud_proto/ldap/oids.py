"""The controls and extended operations that this server knows."""

from typing import Final

PAGED_RESULTS: Final = "1.2.840.113556.1.4.319"  # RFC 2696
MANAGE_DSA_IT: Final = "2.16.840.1.113730.3.4.2"  # RFC 3296
PASSWORD_POLICY: Final = "1.3.6.1.4.1.42.2.27.8.5.1"  # draft-behera-ldap-password-policy
CONFIRM_LAST_ADMIN: Final = "2.25.260241809106102917822881146804960697857"  # our own

START_TLS_OID: Final = "1.3.6.1.4.1.1466.20037"
NOTICE_OF_DISCONNECTION: Final = "1.3.6.1.4.1.1466.20036"
PASSWORD_MODIFY: Final = "1.3.6.1.4.1.4203.1.11.1"  # RFC 3062
WHO_AM_I: Final = "1.3.6.1.4.1.4203.1.11.3"  # RFC 4532

ALL_OPERATIONAL_ATTRIBUTES: Final = "1.3.6.1.4.1.4203.1.5.1"  # RFC 3673
ABSOLUTE_FILTERS: Final = "1.3.6.1.4.1.4203.1.5.3"  # RFC 4526
