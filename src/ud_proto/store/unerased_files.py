"""The files that may still hold something shredded, and that the node cannot rewrite."""

from ud_proto.store.store import Store


class UnerasedFiles:
    """For ``Store.derived``. A driver with files keeps it current, and it is not stored."""

    def __init__(self, store: Store) -> None:
        self.names: list[str] = []


def unerased_text(name: str) -> str:
    return f"{name} cannot be read or rewritten, so no shred reaches it: mend it or delete it"
