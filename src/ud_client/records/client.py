"""The directory's two clients, with the records API's methods added."""

from ud_client.async_client import AsyncClient
from ud_client.client import Client
from ud_client.records.collection_operations import CollectionOperations
from ud_client.records.lookup_operations import LookupOperations
from ud_client.records.push_operations import PushOperations


class RecordsClient(Client, CollectionOperations, PushOperations, LookupOperations):
    """A refusal by the records API is a ``RecordsError``."""


class AsyncRecordsClient(AsyncClient, CollectionOperations, PushOperations, LookupOperations):
    """``RecordsClient``, with coroutines and async iterators."""
