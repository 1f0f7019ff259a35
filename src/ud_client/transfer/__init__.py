"""Import and export.

An import reads records into a ``tree``, finds each entry's place (``placement``), turns its values
into ours (``conversion``, ``links``), and compares the result with the directory (``planning``).
Only a file that passes all of that is written (``sending``).
"""

from ud_client.transfer.exporting import Export, take_export
from ud_client.transfer.planning import Options, Plan, plan_import
from ud_client.transfer.report import InvalidFile, Report
from ud_client.transfer.sending import Interrupted, send_plan
from ud_client.transfer.snapshot import Snapshot, take_snapshot

__all__ = [
    "Export",
    "Interrupted",
    "InvalidFile",
    "Options",
    "Plan",
    "Report",
    "Snapshot",
    "plan_import",
    "send_plan",
    "take_export",
    "take_snapshot",
]
