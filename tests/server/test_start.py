import subprocess
import sys

import pytest

from ud_proto.api.routes.table import add_routes
from ud_proto.api.routing import Route, Router


def test_a_server_starts_without_what_is_rarely_used():
    code = "import sys, ud_server.cli.serve, ud_server.serve, ud_server.ldap; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    rare = {"routes.passwords", "payloads.sign_in", "payloads.fabric", "payloads.history"}
    rare |= {"payloads.batch", "payloads.schema"}
    assert "ud_proto.api.routes.objects" in loaded
    assert not {f"ud_proto.api.{name}" for name in rare} & {*loaded}
    assert not {"ud_proto.mapping.catalog", "ud_proto.ldap.connection", "zipfile"} & {*loaded}


def test_each_route_is_found_by_the_first_request_of_a_node():
    def router():
        add_routes(made := Router(), history=object())
        return made

    for route in router().every_route():
        found, _ = router().find(route.method, route.path)
        assert (found.path, found.handler.__doc__) == (route.path, route.handler.__doc__)


@pytest.mark.parametrize("on_demand", ["first", "second", "first second"])
def test_the_route_added_last_wins_however_it_was_added(on_demand):
    router = Router()
    for name in "first", "second":
        route = Route("GET", "/api/things", name)
        if name in on_demand:
            router.add_on_demand("things", lambda route=route: [route])
        else:
            router.add(route)
    assert router.find("GET", "/api/things")[0].handler == "second"


def test_routes_that_failed_to_load_are_tried_again():
    outcomes = [[Route("GET", "/api/things", print)], OSError("too many open files")]

    def routes():
        if isinstance(outcome := outcomes.pop(), OSError):
            raise outcome
        return outcome

    router = Router()
    router.add_on_demand("things", routes)
    with pytest.raises(OSError, match="too many"):
        router.find("GET", "/api/things")
    assert router.find("GET", "/api/things")[0].handler is print
