"""The values by which an import tells people apart, unless ``--key`` chooses another."""

from typing import Final

LOGIN: Final = "login"
MAIL: Final = "mail address"
# Each with its word for messages, and its names in a file. The most lasting first, so that someone
# with the same employee number can get a new login.
USUAL_KEYS: Final = (
    ("id", ("externalId",)),
    ("employee number", ("employeeNumber",)),
    ("employee number", ("employeeID",)),
    (LOGIN, ("uid", "sAMAccountName")),
    (MAIL, ("mail",)),
)
