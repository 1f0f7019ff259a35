"""Import and export.

An import is a plan, which writes nothing, and then its writes. ``planning`` has the steps in order:

1. ``reading`` makes a ``tree`` of the file's entries, and ``placement`` names and classifies them.
2. ``matching`` finds the objects that they already are, by their ``identity``. Those tell which
   ``source`` the file continues, and so its ``scope``.
3. ``absentees`` decides about the objects that a sync's file lacks, and ``relocation`` what moves.
4. ``desired_state`` works out each entry's values, with ``conversion``, ``clearing``, ``links``,
   ``accounts`` and ``credentials``.
5. ``comparison`` and ``memberships`` turn the differences into ``writes``, which ``changes`` puts
   in words. ``admissions`` holds back those that let someone sign in.

Only a file that passes all of that is written, by ``sending``. If the server refuses a write, only
the ``revocations`` go on.
"""

from ud_client.transfer.exporting import Export, take_export
from ud_client.transfer.options import Options
from ud_client.transfer.planning import Plan, plan_import
from ud_client.transfer.report import Change, InvalidFile, Report
from ud_client.transfer.sending import Unfinished, send_plan

__all__ = [
    "Change",
    "Export",
    "InvalidFile",
    "Options",
    "Plan",
    "Report",
    "Unfinished",
    "plan_import",
    "send_plan",
    "take_export",
]
