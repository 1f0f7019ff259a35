from ud_proto.access.membership_routes import MAX_ROUTES

KIT = "/Sales/kit"


def explain(caller, on="/Sales/Team"):
    return caller.call("GET", f"objects/{caller.id(on)}/rights/{caller.id(KIT)}")


def routes(caller):
    return [[group["path"] for group in each["through"]] for each in explain(caller)["grants"]]


def test_every_route_to_a_grant_is_listed_until_it_ends(c):
    for name in "/Sales/a", "/HR/b", "/Sales/top":
        c.create(name, "group")
    c.join("/HR/b", KIT)
    c.join("/Sales/a", KIT, hours=1)
    for inner in "/Sales/a", "/HR/b":
        c.join("/Sales/top", inner)
    c.join("/Sales/a", "/Sales/top")  # a loop adds no route
    c.grant("writers", "/Sales/top", "/Sales/Team")
    assert routes(c) == [["/HR/b", "/Sales/top"], ["/Sales/a", "/Sales/top"]]
    assert [each["expiry"] for each in explain(c)["grants"]] == [None, c.in_hours(1)]
    # The longest-lived route is hidden from the delegate, and the other is not.
    assert routes(c.signed_in("/Sales/admin")) == [["/Sales/a", "/Sales/top"]]
    c.wait(3601)
    assert routes(c) == [["/HR/b", "/Sales/top"]]
    assert routes(c.signed_in("/Sales/admin")) == []


def test_too_many_routes_are_cut_short_and_said_to_be(c):
    layer = [c.id(KIT)]
    for depth in range(30):
        layer = [c.create(f"/Groups/{side}{depth}", "group", member=layer) for side in "ab"]
    c.grant("readers", layer[0], "/Sales/Team")
    found = explain(c)
    assert (found["right"], len(found["grants"]), found["moreRoutes"]) == (
        "reader",
        MAX_ROUTES,
        True,
    )
