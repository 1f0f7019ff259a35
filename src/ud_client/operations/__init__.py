"""Every operation, written once for both clients, in a group for each subject."""

from ud_client.operations.accounts import AccountOperations
from ud_client.operations.attributes import AttributeOperations
from ud_client.operations.backup import BackupOperations
from ud_client.operations.batch import BatchOperations
from ud_client.operations.deletion import DeletionOperations
from ud_client.operations.fabric import FabricOperations
from ud_client.operations.history import HistoryOperations
from ud_client.operations.node import NodeOperations
from ud_client.operations.objects import ObjectOperations
from ud_client.operations.pages import PagedOperations
from ud_client.operations.replication import ReplicationOperations
from ud_client.operations.rights import RightsOperations
from ud_client.operations.schema import SchemaOperations
from ud_client.operations.search import SearchOperations
from ud_client.operations.sign_in import SignInOperations

__all__ = ["Operations"]


class Operations(
    ObjectOperations,
    AttributeOperations,
    BatchOperations,
    DeletionOperations,
    SchemaOperations,
    SearchOperations,
    PagedOperations,
    AccountOperations,
    SignInOperations,
    RightsOperations,
    HistoryOperations,
    NodeOperations,
    ReplicationOperations,
    FabricOperations,
    BackupOperations,
):
    """The methods of ``Client`` and ``AsyncClient``."""
