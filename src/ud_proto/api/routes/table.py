"""The routes that need nothing from a driver."""

from typing import Final

from ud_proto.api.routes import (
    accounts,
    audit,
    batch,
    feed,
    node,
    objects,
    replication,
    rights,
    schema,
    search,
)
from ud_proto.api.routes.fabric import FabricRoutes

ROUTES: Final = (
    *objects.ROUTES,
    *batch.ROUTES,
    *schema.ROUTES,
    *node.ROUTES,
    *accounts.ROUTES,
    *rights.ROUTES,
    *feed.ROUTES,
    *audit.ROUTES,
    *search.ROUTES,
    *replication.ROUTES,
    *FabricRoutes(None).routes(),
)
