"""The operator's commands, against real daemons that are not linked."""

import json
import shutil
import subprocess
import sys

from tests.daemons import Udd, new_domain


def ud(*arguments, status=0):
    command = [sys.executable, "-m", "ud_client", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stderr
    return result.stdout


def test_compare_narrows_a_mismatch_to_objects_and_attributes(tmp_path):
    one, other = new_domain(tmp_path / "one"), tmp_path / "other"
    with Udd(one) as daemon, daemon.client() as client:
        for number in range(50):
            client.create("/", f"u{number}", "user", {"surname": "Same"})
    shutil.copytree(one, other)
    with Udd(one) as first, Udd(other), first.client() as client:
        assert "the same live objects" in ud("compare", one, other)
        assert ud("--data-dir", other, "digest").strip() == client.digest()
        client.set("/u7", "surname", "Changed")
        client.delete("/u9")
        report = json.loads(ud("--json", "compare", one, other, status=1))
        assert not report["vectorsEqual"]
        assert sorted((d["fields"], d["paths"]) for d in report["differences"]) == [
            (["existence"], [None, "/u9"]),
            (["surname"], ["/u7", "/u7"]),
        ]
        assert "2 objects differ" in ud("compare", one, other, status=1)
        assert ud("--data-dir", one, "conflicts") == "no conflicts\n"
        assert ud("--data-dir", one, "alarms", "--clear") == "no alarms\n"
        assert "not in quarantine" in ud("--data-dir", one, "release")
        assert not client.release_quarantine().rollback_latched


def test_simulate_counts_what_happened():
    report = json.loads(ud("--json", "simulate", "--seed", 3, "--steps", 50))
    assert report["failed"] == []
    assert report["events"]["writes"] > 10
