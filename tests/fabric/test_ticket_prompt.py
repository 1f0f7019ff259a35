import os
import subprocess

from tests.daemons import UDD


def joining(fleet, name, stdin):
    words = ["join", "--data-dir", fleet.folder / name, "--dial-only", "--ticket", "-"]
    return subprocess.Popen([*UDD, *words], stdin=stdin, stderr=subprocess.PIPE)


def test_a_ticket_is_taken_without_waiting_for_the_end_of_input(fleet):
    with fleet.found().client() as client:
        typed, piped = client.invite("dc2").ticket, client.invite("dc3").ticket
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, joining(fleet, "dc2", terminal) as process:
        os.close(terminal)
        assert process.stderr.read(16) == b"Paste the ticket"
        keys.write(f"{typed}\n".encode())
        assert process.wait(60) == 0
    with joining(fleet, "dc3", subprocess.PIPE) as process:
        process.stdin.write(f"{piped[:70]}\r\n{piped[70:]}\r\n".encode("utf-8-sig"))  # from mail
        process.stdin.flush()
        assert process.wait(60) == 0


def test_a_file_that_is_no_text_is_refused_in_words(fleet, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")
    with joining(fleet, "dc2", subprocess.PIPE) as process:
        _, said = process.communicate(b"\x1f\x8b\xff\xfe", timeout=60)
    assert process.returncode == 1 and b"not a ticket" in said and b"Traceback" not in said
