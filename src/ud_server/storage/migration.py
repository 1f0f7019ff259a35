"""Rewrites a folder of an earlier format version in today's."""

import logging

from ud_proto.store.store import Store
from ud_proto.wal import FORMAT_VERSION
from ud_server.errors import StartupError
from ud_server.storage.folder import Folder
from ud_server.storage.generations import replace_generations
from ud_server.storage.unsent import erase_from_unsent

logger = logging.getLogger(__name__)


def migrate(folder: Folder, store: Store) -> None:
    """``store`` is what the folder holds, and its newest log has no torn tail.

    Raises ``StartupError``. After that or a crash, the folder loads as the same store.
    """
    try:
        # A file that this cannot erase is tried again when the node starts, and raises an alarm.
        erase_from_unsent(folder, store.latched)
        replace_generations(folder, store)
    except OSError as error:
        raise StartupError(
            f"cannot upgrade {folder} to format version {FORMAT_VERSION}: {error.strerror}. "
            "Nothing is lost. The upgrade needs room for one more snapshot; mend that and try again"
        ) from error
    store.erasures = 0
    logger.warning(
        "upgraded %s to format version %d, which earlier releases cannot read",
        folder,
        FORMAT_VERSION,
    )
