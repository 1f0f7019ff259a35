"""The client of the records API, and pushing and pulling folders with it."""

from ud_client.records.client import AsyncRecordsClient, RecordsClient
from ud_client.records.folder import FolderError
from ud_client.records.pull import Pulled, pull_folder
from ud_client.records.push import Pushed, push_folder
from ud_proto.records import RecordsError, VerificationError

__all__ = [
    "AsyncRecordsClient",
    "FolderError",
    "Pulled",
    "Pushed",
    "RecordsClient",
    "RecordsError",
    "VerificationError",
    "pull_folder",
    "push_folder",
]
