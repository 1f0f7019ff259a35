"""Where a backup keeps its copy of the records store while it is being sent."""

import shutil

from ud_server.storage.folder import DiskFolder, Folder

STAGING_PREFIX = "backup-in-progress-"


def delete_abandoned_staging(folder: Folder) -> None:
    if isinstance(folder, DiskFolder):
        for staging in folder.path.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(staging)
