"""What a spreadsheet's reader hands to the planner.

A file says one of four things about an attribute of an entry:

- It gives values, which are in ``attributes``.
- It clears the attribute: the column is in ``blank``, or the value means "none", as
  ``nsAccountLock: false`` does.
- It says nothing: the attribute is in neither. What the directory holds stays.
- Its value is unusable. That is a problem, which stops the import, or else it is reported and
  fails closed: a password or a reference is cleared, and an account is disabled.
"""

from collections.abc import Collection

from ud_proto.mapping.ldif import Record


class Row(Record):
    """Unlike a DN in LDIF, a row's place may be made up, and then moves no existing object."""

    blank: Collection[str] = ()  # the descriptions that have a column, and no value in this row
    gives_name: bool = True  # in a column for it, and not by a login or the like
    gives_parent: bool = True
    is_exported: bool = False  # by ``ud export``, and not added to its file by hand
    # The hidden columns of such a row. They are data, since it has the account's state already.
    inert: Collection[str] = ()


def is_inert(record: Record | None, description: str) -> bool:
    return isinstance(record, Row) and description in record.inert
