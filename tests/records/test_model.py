"""Any history of pushes reads back as a plain dictionary says, with trees built from scratch."""

import random

from sqlalchemy import event

from tests.records.harness import ANY, record, record_hash, reference, service
from tests.records.test_reads import untar
from ud_proto.records import Pack, sha256_hex
from ud_server.records.settings import RecordsSettings


def test_a_long_history_over_many_leaves(api, monkeypatch):
    monkeypatch.setattr("ud_server.records.store.reads._PAGE_ROWS", 700)
    chance, c = random.Random(7), api.create()
    contents = [b"%d" % n for n in range(4)]
    for content in contents:
        api.upload(c, content)
    state, versions = {}, []
    for size in 11_000, 5, 900, 1, 40:
        picked = [f"r{n}" for n in chance.sample(range(12_000), size)]
        deletes = picked[: size // 4] if state else []
        lines = [
            record(
                id_, reference(chance.choice(contents)) if chance.random() < 0.0005 else {"v": size}
            )
            | {"private": chance.random() < 0.2}
            for id_ in picked[len(deletes) :]
        ]
        state = {id_: state[id_] for id_ in state.keys() - deletes}
        state |= {line["id"]: line for line in lines}
        pushed = api.push(c, lines, [("Note", id_) for id_ in deletes], schemas={"Note": ANY})
        versions.append((pushed, state))

    for pushed, state in versions[1], versions[-1]:
        members = untar(api.get(f"{c}/versions/{pushed['semver']}/pack?sets=all", "owner").body)
        pack = Pack(members.get, pushed["hash"])
        held = [(id_, private, sha256_hex(text)) for id_, private, text in pack.records("Note")]
        assert held == [
            (id_, state[id_]["private"], record_hash(state[id_])) for id_ in sorted(state)
        ]
        files = {line["data"].get("$file", "")[7:] for line in state.values()} - {""}
        assert (set(pack.files()), pushed["fileCount"]) == (files, len(files))

    for who in None, "owner":
        for (old_version, old), (new_version, new) in zip(versions, versions[2:], strict=False):
            old, new = (
                {id_: line["data"] for id_, line in each.items() if who or not line["private"]}
                for each in (old, new)
            )
            found, cursor = {"added": [], "updated": [], "removed": []}, ""
            path = f"{c}/versions/{new_version['semver']}/diff?from={old_version['semver']}"
            while cursor is not None:
                page = api.read(f"{path}&limit=400&cursor={cursor}", who)
                for kind, ids in found.items():
                    ids += [each["id"] for each in page[kind]]
                cursor = page["pagination"]["nextCursor"]
            assert found == {
                "added": sorted(new.keys() - old.keys()),
                "updated": sorted(id_ for id_ in new.keys() & old.keys() if old[id_] != new[id_]),
                "removed": sorted(old.keys() - new.keys()),
            }


def test_no_single_request_walks_a_whole_collection(tmp_path):
    """Counts SQLite's steps, which unlike time are the same on any machine."""
    with service(RecordsSettings(tmp_path / "records")) as api:
        c, hash_ = api.create(), record_hash(record("r1"))
        api.push(c, [record(f"r{n}") for n in range(10_000)], schemas={"Note": ANY})
        api.block(record_hash(record("r2")))
        steps = []

        def count_steps(connection, *_):
            connection.set_progress_handler(lambda: steps.append(1), 100)

        event.listen(api.store.database._engine, "checkout", count_steps)
        api.push(c, [record("r5", {})])
        api.ask("POST", "records/batch", {"hashes": [hash_]})
        for path in f"records/{hash_}/first", f"records/{hash_}/provenance", f"{c}/versions":
            api.read(path)
        api.read(f"{c}/versions/latest/records?limit=5")
        api.read(f"{c}/records/Note/r5/history")
        api.get(f"collections/files/{hash_}")
        assert 0 < len(steps) * 100 < 10_000
