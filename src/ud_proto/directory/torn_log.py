"""What a node says when its boot has cut off the end of its log."""

from ud_proto.clock import Now
from ud_proto.directory.node import Node


def report_cut_tail(node: Node, now: Now, log_name: str, cut_bytes: int) -> str:
    """Raises the alarm, and gives its text."""
    detail = (
        f"{log_name} ended in {cut_bytes:,} bytes that were no whole write, and they were cut off. "
        "After a crash that is expected, and nobody was told of that write. "
        "If there was no crash, check the disk"
    )
    with node.bookkeeping(now) as tx:
        tx.alarm("log-tail-cut", detail)
    return detail
