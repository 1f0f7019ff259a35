"""What a reference in a file points at: another of its entries, or an object that exists."""

from collections.abc import Callable, Container, Mapping
from functools import cached_property

from ud_client.transfer.lookups import Lookups
from ud_client.transfer.snapshot import exact_rdn_of, join_path, parent_path
from ud_client.transfer.tree import Entry, Tree, rdn_key
from ud_proto.errors import InvalidName
from ud_proto.mapping.membership import without_unique_identifier
from ud_proto.naming import MAX_TREE_DEPTH, Rdn, fold, parse_dn, parse_guid
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.schema.standard import LOGIN
from ud_proto.search.exact_rdns import legal_name

# An entry whose GUID the server has yet to choose, or a GUID.
Link = Entry | str


class Login(str):
    """A reference that can only be a login, as a ``memberUid`` is."""


class Links:
    def __init__(
        self,
        tree: Tree,
        entries: list[Entry],
        claimed: Mapping[str, Entry],
        lookups: Lookups,
        by_name: bool,
        gone: Container[Link],
    ) -> None:
        """``by_name`` lets a bare login or name stand for an object, as in a spreadsheet.

        Nothing names those that are ``gone`` from a source, as a first import would not have them.
        """
        self._gone = gone
        self.by_login: Callable[[str], Link | None] = lambda _: None  # until values are known
        self.login_of: Callable[[Link], list[str]] = lambda _: []  # likewise
        self.by_key: Callable[[str], set[Link]] = lambda _: set()  # such as an employee number
        self.snapshot = lookups
        self._tree, self._entries, self._claimed, self._by_name = tree, entries, claimed, by_name

    def is_explicit(self, text: str) -> bool:
        """Whether ``text`` is the DN of something that stays, and so surely a reference."""
        link = self._by_dn(text) if "=" in text else None
        return not (link is None or link in self._gone or self.is_deleted(link))

    def find(self, text: str) -> Link | None:
        link = self._find(text)
        return None if link in self._gone else link

    def why_not_found(self, text: str) -> str:
        meant = {self._find(text)}
        if self._by_name:
            held = (*self.snapshot.holders(LOGIN, text), *self.snapshot.named(text))
            meant.update(one.id for one in held)
        if (link := _only({*filter(None, meant)})) and link in self._gone:
            return f"{self.path_of(link)} is no longer in the file"
        named = self._named("user", text) | self._named("group", text) if self._by_name else ()
        if len(paths := sorted(map(self.path_of, named))) > 1:
            return f"no one entry or object is named so: it fits {paths[0]} and {paths[1]}"
        return "no one entry or object is named so"

    def is_in_file(self, link: Link | None) -> bool:
        entry = self._claimed.get(link) if isinstance(link, str) else link
        return bool(entry and entry.record and not entry.is_left_alone)

    def _find(self, text: str) -> Link | None:
        if isinstance(text, Login):
            return self.by_login(text)
        if text.startswith("/"):
            return self._by_path(text)
        if "=" in text and (found := self._by_dn(without_unique_identifier(text))):
            return found
        if guid := parse_guid(text):
            return guid if guid in self._claimed or self.snapshot.get(guid) else None
        return self._by_bare_text(text) if self._by_name else None

    def _by_bare_text(self, text: str) -> Link | None:
        if (user := self.by_login(text)) and user not in self._gone:
            return self._unless_anothers_key(user, text)
        named = self._named("user", text) | self._named("group", text)
        if not (user or named):
            return _only(self.by_key(text))
        staying = {one for one in named if one not in self._gone}
        link = _only(staying)
        # The file may still mean a leaver, whose place no namesake from elsewhere should take.
        is_meant = (not user and staying == named) or self.is_in_file(link)
        return self._unless_anothers_key(link, text) if link and is_meant else None

    def _unless_anothers_key(self, link: Link, text: str) -> Link | None:
        """Or whoever makes a user or a group named 1001 would stand in for that employee."""
        return link if self.is_in_file(link) or self.by_key(text) <= {link} else None

    def find_group(self, text: str, named_before: set[Link]) -> Link | None:
        """A bare name is a group's here, even where a user has it as a login.

        It goes on meaning the same group when someone makes another of that name.
        """
        if named := self._named("group", text):
            return _only(named & named_before or named)
        link = self.find(text)
        if link is None or self.is_deleted(link):
            return None
        found = (
            self._claimed.get(link) or self.snapshot.get(link) if isinstance(link, str) else link
        )
        return link if found and found.class_ == "group" else None

    def path_of(self, link: Link) -> str:
        """Where it is, or for a new entry, where it will be."""
        if isinstance(link, Entry):
            return link.held.path if link.held else link.path()
        if entry := self._claimed.get(link):
            return self.path_of(entry)
        held = self.snapshot.get(link)
        return held.path if held else link

    def is_deleted(self, link: Link) -> bool:
        entry = link if isinstance(link, Entry) else self._claimed.get(link)
        return bool(entry and entry.deleted_at)

    def _by_dn(self, dn: str) -> Link | None:
        try:
            entry = self._tree.find(dn)
            if entry and _will_exist(entry):
                return link_to(entry)
            rdns = parse_dn(dn)
        except InvalidName:
            return None
        top = self._entries[0]
        for suffix, path in ((top.dn, top.path()), (self.snapshot.suffix, "/")):
            tail = [rdn_key(rdn) for rdn in parse_dn(suffix)]
            depth = len(rdns) - len(tail)
            if depth >= 0 and list(map(rdn_key, rdns[depth:])) == tail:
                for rdn in reversed(rdns[:depth]):
                    path = join_path(path, self._name_under(path, rdn))
                # In the file's own directory, cn=kit was not uid=kit.
                other = self._entries_by_path.get(fold(path))
                if other and other.record and other.rdn.type != UNTYPED:
                    return None
                if found := self._at(path):
                    return found
        return None

    def _name_under(self, path: str, rdn: Rdn) -> str:
        """A name that nothing can have, where the likely one is that of another RDN."""
        snapshot, path = self.snapshot, self._path_today(path) or path
        if claimants := snapshot.claimants(snapshot.at(path), rdn):
            return "\0" if len(claimants) > 1 else claimants[0].path.rpartition("/")[2]
        name = legal_name(rdn.value)
        other = snapshot.at(join_path(path, name))
        is_exact = other and exact_rdn_of(other) and rdn.type != UNTYPED
        is_anothers = rdn.others or is_exact or (other and not snapshot.may_have(other, rdn))
        return "\0" if is_anothers else name

    def _by_path(self, path: str) -> Link | None:
        """As in the file's own paths, the top is where the import goes."""
        path = path.rstrip("/")
        return self._at((self._entries[0].path().rstrip("/") + path) or "/") or self._at(path)

    def _at(self, path: str) -> Link | None:
        if entry := self._entries_by_path.get(fold(path)):
            return link_to(entry)
        held = self.snapshot.at(today) if (today := self._path_today(path)) else None
        if held is None or ((entry := self._claimed.get(held.id)) and entry.record):
            return None  # the file puts it elsewhere
        return held.id

    def _path_today(self, path: str) -> str | None:
        """Of whatever the import leaves at ``path``. An object moves with its parent."""
        if entry := self._entries_by_path.get(fold(path)):
            return entry.held.path if entry.held else None
        if path in ("", "/") or path.count("/") > MAX_TREE_DEPTH:
            return path
        above = self._path_today(parent_path(path))
        today = above and join_path(above, path.rpartition("/")[2])
        return None if today and fold(today) in self._vacated else today

    def _named(self, class_: str, name: str) -> set[Link]:
        """An object that the file has goes by the name that the file gives it."""
        named = set(self._entries_by_name.get((class_, fold(name)), ()))
        for held in self.snapshot.named(name):
            if held.class_ == class_ and held.id not in self._claimed:
                named.add(held.id)
        return named

    @cached_property
    def _entries_by_path(self) -> dict[str, Entry]:
        return {fold(entry.path()): entry for entry in self._entries if _will_exist(entry)}

    @cached_property
    def _vacated(self) -> set[str]:
        return {fold(entry.held.path) for entry in self._entries if entry.moves and entry.held}

    @cached_property
    def _entries_by_name(self) -> dict[tuple[str, str], set[Link]]:
        """By class and folded name. Namesakes share one, which then names nobody."""
        named: dict[tuple[str, str], set[Link]] = {}
        for entry in self._entries:
            for name in (entry.name, entry.rdn.value) if entry.record else ():
                named.setdefault((entry.class_, fold(name)), set()).add(link_to(entry))
        return named


def link_to(entry: Entry) -> Link:
    return entry.guid or entry


def _will_exist(entry: Entry) -> bool:
    if entry.held or entry.deleted_at:
        return entry.held is not None
    return entry.record is not None or any(map(_will_exist, (entry.children or {}).values()))


def _only(links: set[Link]) -> Link | None:
    return next(iter(links)) if len(links) == 1 else None
