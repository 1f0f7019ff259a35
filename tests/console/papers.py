"""Records for the console to show."""

import json

from tests.console.browser import origin_of
from ud_client.records import RecordsClient, push_folder


def push(client, folder, data_by_id, message=None, private=()):
    lines = (
        json.dumps({"id": id_, "type": "Paper", "data": d, "private": id_ in private})
        for id_, d in data_by_id.items()
    )
    (folder / "all.ndjson").write_text("\n".join(lines))
    with RecordsClient(origin_of(client), client.token) as records:
        push_folder(records, folder, "library/papers", message=message)
