"""The routes that need nothing from a driver."""

from typing import Final

from ud_proto.api.history.past import is_about_objects, reading_the_past
from ud_proto.api.routes import (
    accounts,
    audit,
    batch,
    feed,
    imports,
    morgue,
    node,
    objects,
    offboarding,
    passwords,
    replication,
    rights,
    schema,
    search,
    second_factors,
    sign_in_policies,
    summaries,
)
from ud_proto.api.routes.fabric import FabricRoutes

PRESENT_ROUTES: Final = (
    *objects.ROUTES,
    *summaries.ROUTES,
    *batch.ROUTES,
    *schema.ROUTES,
    *node.ROUTES,
    *morgue.ROUTES,
    *accounts.ROUTES,
    *passwords.ROUTES,
    *offboarding.ROUTES,
    *second_factors.ROUTES,
    *sign_in_policies.ROUTES,
    *rights.ROUTES,
    *feed.ROUTES,
    *imports.ROUTES,
    *audit.ROUTES,
    *search.ROUTES,
    *replication.ROUTES,
    *FabricRoutes(None).routes(),
)

ROUTES: Final = tuple(
    reading_the_past(route, None) if is_about_objects(route) else route for route in PRESENT_ROUTES
)
