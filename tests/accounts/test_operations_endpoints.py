"""The OpenAPI document, against a running daemon, and the probes and metrics."""

import json

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi import checks

from tests.accounts.company import ADMIN_TOKEN, OU, outcome
from tests.accounts.records_requests import RecordsRequests
from tests.accounts.served import served
from ud_proto.api.http import Request
from ud_proto.api.records import PREFIXES
from ud_proto.api.routing import path_variables
from ud_proto.directory.node import empty_store

CHECKS = (
    checks.status_code_conformance,  # the document lists no 500
    checks.content_type_conformance,
    checks.response_schema_conformance,
)


def ask_records_rightly(admin, operations):
    """Generated requests never find a collection, so each route is also sent one that does."""
    admin.create("/", "press", "group", {"Std-handle": "press"})
    records, succeeded = RecordsRequests(admin.url, ADMIN_TOKEN, "press"), set()
    for operation in operations:
        if operation.path.startswith(PREFIXES):
            method = operation.method.upper()
            target, body = records.request(method, operation.path, ADMIN_TOKEN)
            response = requests.request(
                method,
                admin.url + target,
                data=json.dumps(body) if isinstance(body, dict) else body,
                headers={"Authorization": f"Bearer {ADMIN_TOKEN}"},
                allow_redirects=False,
            )
            assert response.ok, operation.label
            variables = dict.fromkeys(path_variables(operation.path), "x")
            operation.Case(path_parameters=variables).validate_response(response, checks=CHECKS)
            succeeded.add(operation.label)
    return succeeded


def test_the_daemon_answers_as_its_document_says():
    with served() as (admin, routes):
        document = json.loads(admin.request("GET", "/api/openapi.json").body)
        schema = schemathesis.openapi.from_dict(document)
        schema.validate()
        operations = [found.ok() for found in schema.get_all_operations()]
        assert len(operations) == len(routes)
        succeeded = ask_records_rightly(admin, operations)
        for number, operation in enumerate(operations):
            assert operation.definition.raw["summary"], operation.label
            unit = admin.create("/", f"unit{number}", OU)
            user = admin.create(unit, "user", "user", {"description": "a user"})
            admin.create(unit, "group", "group", {"member": user})
            admin.grant("reader", user, unit)
            admin.create_key(user, "read")
            real = {"id": user.id, "principal": user.id, "name": "description", "path": unit.name}

            @settings(
                max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
            )
            @given(operation.as_strategy(), st.booleans())
            def probe(case, as_generated):
                if not as_generated:
                    case.query = {}
                    case.path_parameters = {k: real.get(k, "x") for k in case.path_parameters or ()}  # noqa: B023
                if case.query:
                    case.query.pop("wait", None)
                headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
                response = case.call_and_validate(
                    base_url=admin.url, headers=headers, checks=CHECKS
                )
                if response.status_code < 300:
                    succeeded.add(case.operation.label)

            probe()
        reads = {operation.label for operation in operations if operation.label.startswith("GET")}
        assert len(reads - succeeded) <= 3, reads - succeeded
        assert (
            len([label for label in succeeded - reads if not label.split()[1].startswith(PREFIXES)])
            >= 8
        )


def probe(c, target):
    return c.api.answer(Request("GET", target), c.now)


@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        (lambda c: c.node.fail_storage("cannot write /srv/ud/wal-1"), "storage-failed"),
        (lambda c: setattr(c.store.state, "quarantine", "rolled back"), "not-ready"),
        (lambda c: setattr(c.store.state, "joined", False), "not-ready"),
        (lambda c: c.boot(empty_store(c.id("/"), c.id("/HR"), c.entropy)), "no-root"),
    ],
)
def test_a_node_in_trouble_is_healthy_but_not_ready(c, trouble, code):
    assert probe(c, "/readyz").status == 200
    trouble(c)
    assert probe(c, "/healthz").status == 200
    reply = probe(c, "/readyz")
    assert (reply.status, json.loads(reply.body)["error"]) == (503, code)
    assert b"/srv" not in reply.body


def test_metrics_parse_and_count_by_route_not_by_object(c):
    def scrape():
        request = Request("GET", "/metrics", {"authorization": f"Bearer {ADMIN_TOKEN}"})
        families = text_string_to_metric_families(c.api.answer(request, c.now).body.decode())
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = scrape()
    c.delete("/Sales/kit")
    assert outcome(c.login, "kit", "x") == "unauthorized"
    assert outcome(c.call, "GET", 'no"such\nroute') == "not-found"
    grown = {key: value - before.get(key, 0) for key, value in scrape().items()}
    assert {key: value for key, value in grown.items() if value} == {
        ("ud_objects",): -1,
        ("ud_tombstones",): 1,
        ("ud_usn",): 1,
        ("ud_failed_logins_total",): 1,
        ("ud_http_responses_total", "", "", "404"): 1,
        ("ud_http_responses_total", "DELETE", "/api/objects/{id}", "204"): 1,
        ("ud_http_responses_total", "GET", "/metrics", "200"): 1,
        ("ud_http_responses_total", "POST", "/api/login", "401"): 1,
    }


def test_a_reading_key_fetches_the_metrics_for_as_long_as_it_reads_the_root(c):
    key, readers = c.key("/Sales/kit", "read")["key"], f"objects/{c.id('/')}/attributes/Std-readers"
    request = Request("GET", "/metrics", {"authorization": f"Bearer {key}"})
    assert c.api.answer(request, c.now).status == 403
    c.call("PUT", readers, {"values": [{"value": c.id("/Sales/kit")}]})
    assert c.api.answer(request, c.now).status == 200
    c.call("PUT", readers, {"values": []})
    assert c.api.answer(request, c.now).status == 403
