"""The wire docs are enough for a peer, and their tables are those of the code."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from msgspec import NODEFAULT
from msgspec.structs import fields

from tests.daemons import Udd, new_domain
from ud_proto.merge import Atom, tick
from ud_proto.replication.messages import Chunk, Forgotten, Hello, Message, Refusal
from ud_proto.schema.policies import attributes_where
from ud_proto.store.effects import Birth, Bookmark, Change

ROOT = Path(__file__).parents[2]
PEER = ROOT / "examples" / "small_peer"
PAGE = (ROOT / "docs" / "replication-protocol.md").read_text()


def test_the_small_peer_imports_nothing_of_ours():
    imported = set()
    for path in PEER.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {getattr(node, "module", alias.name) for alias in node.names}
    outside = {name.split(".")[0] for name in imported} - sys.stdlib_module_names
    assert outside == {"aioquic", "cryptography", "msgspec", "zstandard", "gip", "replica"}


def test_the_small_peer_joins_a_daemon_writes_to_it_and_reaches_its_digest(tmp_path):
    with Udd(new_domain(tmp_path / "dc1")) as daemon, daemon.client() as admin:
        kit = admin.create("/", "Kit", "user", {"email": ["Kit@example.org", "old@example.org"]})
        admin.remove(kit, "email", "old@example.org")
        admin.set(kit, "Std-disabled", True)
        # It does not compress, so its message takes several records and several grants.
        admin.set(kit, "sid", Random(1).randbytes(400_000).hex())
        members = f"/api/objects/{admin.create('/', 'Staff', 'group').id}/attributes/member"
        member = {"value": kit.id, "meta": {"expiry": ["2099-01-01T00:00:00Z"]}}
        assert admin.request("PUT", members, {"values": [member]}).status == 200
        admin.delete(admin.create("/", "Deleted", "user"))
        admin.shred(admin.create("/", "Shredded", "user"))
        command = [sys.executable, PEER, admin.invite("small").ticket, "Zoë", "Straße@example.org"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        digest = json.loads(admin.request("GET", "/api/digest").body)["digest"]
        assert done.stdout.splitlines() == [
            "Kit Kit@example.org",
            "Zoë Straße@example.org",
            f"our digest {digest}, theirs {digest}",
        ], done.stderr
        admin.remove("/Zoë", "email", "STRASSE@example.org")
        assert admin.get("/Zoë").values("email") == []
        assert admin.journal() == admin.alarms() == []


@pytest.mark.parametrize(
    "record", [Message, Hello, Bookmark, Refusal, Chunk, Forgotten, Change, Birth, Atom]
)
def test_each_field_is_documented_in_order_with_a_type_and_its_default(record):
    def default(field):
        if field.default_factory is not NODEFAULT:
            return "empty"
        spelled = str(field.default).lower().replace("none", "nil")
        return "" if field.default is NODEFAULT else spelled

    section = PAGE.partition(f"### `{record.__name__}`\n")[2].partition("\n#")[0]
    rows = re.findall(r"^\| `(\w+)` \| [^|]+ \| (\w*) ?\|", section, re.MULTILINE)
    tag = [("tag", "")] if record.__struct_config__.tag else []
    assert rows == tag + [(field.name, default(field)) for field in fields(record)]


@pytest.mark.parametrize("above", [0, 1_800_000_000_000, 1_800_000_300_000, 1_800_000_300_001])
@pytest.mark.parametrize("era", [0, 2])
def test_the_documented_tick_is_the_real_one(above, era):
    scope = {}
    exec(re.search("```python\n(def tick.*?)```", PAGE, re.DOTALL)[1], scope)
    arguments = era * 10**13 + above, 1_800_000_000_000_999
    assert scope["tick"](*arguments) == tick(*arguments)


def test_the_attributes_whose_versions_follow_the_clock_are_listed():
    table = PAGE.partition("Attributes, each in `Std`")[2].partition("\n\n")[0]
    listed = {f"Std-{name}" for name in re.findall(r"`(\w+)`", table)}
    assert listed == set(attributes_where(lambda policy: policy.latest_wins))
