from playwright.sync_api import expect

from tests.console.browser import origin_of
from tests.console.papers import push
from ud_client import Client


def test_a_private_file_is_listed_and_saved_under_its_name(ui, client, tmp_path):
    client.create("/", "library", "group", {"Std-handle": "library"})
    (tmp_path / "files/scans").mkdir(parents=True)
    (tmp_path / "files/scans/Größe.txt").write_bytes(b"twelve bytes")
    push(client, tmp_path, {"one": {"title": "One"}})
    ui.go("records/collection?name=library/papers&tab=Files")
    expect(ui.table_row("scans/Größe.txt")).to_contain_text("12 B")
    with ui.page.expect_download() as saving:
        ui.press("Download scans/Größe.txt")
    assert saving.value.suggested_filename == "Größe.txt"
    assert saving.value.path().read_bytes() == b"twelve bytes"

    link = (
        f"/api/collections/library/papers/files/{ui.main.locator('td code').get_attribute('title')}"
    )
    assert client.request("GET", f"{link}/link").status == 200
    with Client(origin_of(client)) as stranger:
        assert stranger.request("GET", f"{link}/link").status == 404
