"""Two real daemons, and the asynchronous client."""

import asyncio
import time

import pyotp
import pytest

from tests.daemons import eventually
from tests.fabric.fleet import Fleet, digest
from tests.sign_in.authenticator import Authenticator
from tests.sign_in.people import NEW, PASSWORD
from ud_client import AsyncClient
from ud_proto.errors import SecondFactorRequired, Unauthorized


def test_a_link_a_code_and_a_passkey_from_one_node_count_on_the_other(tmp_path):
    with Fleet(tmp_path) as fleet:
        dc1 = fleet.found()
        dc2 = fleet.join(dc1, "dc2")
        with dc1.client() as admin:
            kit = admin.create("/", "Kit", "user", {"Std-uid": "kit"})
            link = admin.url + admin.invite_user(kit).path
        urls = [daemon.url.replace("127.0.0.1", "localhost") for daemon in (dc1, dc2)]

        def synced():
            eventually(lambda: digest(dc1) == digest(dc2))

        async def as_kit():
            async with AsyncClient(urls[0]) as one, AsyncClient(urls[1]) as two:
                synced()
                await two.accept_invitation(link, PASSWORD)
                await two.login("kit", PASSWORD)
                app = pyotp.parse_uri((await two.offer_totp(kit, current=PASSWORD)).uri)
                recovery, *_ = await two.confirm_totp(kit, app.now())
                key, options = Authenticator(), await two.offer_passkey(kit, current=PASSWORD)
                await two.add_passkey(kit, key.create(options, urls[1]))
                synced()
                with pytest.raises(Unauthorized, match="has been used"):
                    await one.accept_invitation(link, NEW)
                with pytest.raises(SecondFactorRequired):
                    await one.login("kit", PASSWORD)
                for code in (app.at(int(time.time()) + 30), recovery):
                    await one.login("kit", PASSWORD, code=code)
                    synced()
                    with pytest.raises(Unauthorized, match="has been used"):
                        await two.login("kit", PASSWORD, code=code)
                answer = key.get(await one.passkey_challenge("kit", PASSWORD), urls[0])
                await one.login("kit", PASSWORD, passkey=answer)
                await one.remove_second_factors(kit, current=PASSWORD)
                synced()
                assert (await one.whoami()).login == "kit"
                with pytest.raises(Unauthorized):
                    await two.whoami()

        asyncio.run(as_kit())
