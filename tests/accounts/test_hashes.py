from base64 import b64encode
from hashlib import pbkdf2_hmac

import pytest

from tests.accounts.company import outcome
from tests.accounts.test_logins import KIT, start_login
from tests.core.harness import refusal
from ud_proto.syntax import password_hashes

PASSWORD = "sésame"
# Made by libxcrypt's crypt(3) and by OpenLDAP's slappasswd.
IMPORTED = [
    "{CRYPT}abXt5P3WjdfJE",
    "{CRYPT}$1$saltsalt$L32LRA1aCOPagi/CDImQj/",
    "{CRYPT}$5$saltsalt$jxcF/AzFTsaZRYCpw4KMEVWneGifj8ZZCvttPbWlUv2",
    "{CRYPT}$5$rounds=1200$saltsalt$RZCidGJOc3NNYCc5MDmDvP39RrL1YirDZMqiir9iNn/",
    "{CRYPT}$6$saltsalt$FLtSHh7tnKh6BgFpeFNodUKOWj2l8emsHWk.C.YPwxzQdzU4Sy8z3g4.8ZkVpc8f4TXuNOd7geBsuHrzdxUap/",
    "{CRYPT}$2y$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi",
    "{CRYPT}$2a$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi",
    "{SSHA}zzA7GARkEVjpsUKKHH5re/xAZ7mTXOds",
    "{SHA}i69eePmkar6dL/jZzqrSAvOgn7E=",
    "{SMD5}QVfgDXl88a7AKZkLO7m29R4QuJ4=",
    "{ARGON2}$argon2i$v=19$m=4096,t=3,p=1$qFLLWrhgarLa7WcfFxVBug$I49lGndQVtlGmr0mS/5hUtKyuzblQtndapWCl6wMfgA",
    "{SSHA512}eEDqTdJWzN2rSK0Pzc9sKgdQ93MZu32B3QuFjLUEDSisZWZG3LpJtI7Ppc59WIA7HKgMY6llnFu0a7dzvRn+CBi4lRBFwYKx",
    "{CRYPT}$6$a+b-c_d=$zhRPaTkV2L.TXNpxoPT/xMXGQEFGCa3eaEIhPTHZCm8IKm4NP8EO04d5J1JgpUlQTtdBcCgHAalnWwrCkWHhS1",
    "{CRYPT}$1$a+b-c_d$5sAz1.88he8AMH9PORTey.",
    "{CRYPT}$y$j75$saltsaltsalt$pCfPuLYurB8qRF6GKNBkHlYEsMsDY9yAB8cUgfJuG.7",
]
# Made by passlib, and with hashlib in the layouts of OpenDJ and 389 DS.
SALT = bytes(range(64))
LONG_KEY = pbkdf2_hmac("sha256", PASSWORD.encode(), SALT, 100, 256)
OTHER_FORMS = [
    "{PBKDF2}100$pSvbntc.WOWHTfUupuB2jw$jh5mMmw0.zt3Tf.NbtpWJfekfFE",
    "{PBKDF2-SHA512}100$bJ40HMHA7GtMbfADv90HYQ$Seay3WwRatafHNjKlRRmEwsz4ubwnKuNKkG7CGGqI4W5rTXoxwsDPULx9T7NS2uL3UrvMBIR1NUHKtYmT/ejgw",
    "{PKCS5S2}Ajm30YfImnJALEoWeIha47T5jNgGEdqPcZxhzLrn3blecxI8+AewOi+X6JBwDevL",
    "{PBKDF2}100:CpYdSf/A62a7Lzfl0JvLLsdDx0tzYWx0c2FsdA==",
    "{PBKDF2-HMAC-SHA256}100:IS8DxgKdgbxy28cIvI7QBDMAMBF2jKMdesBT5LOqw3FzYWx0c2FsdA==",
    f"{{PBKDF2-SHA256}}100${b64encode(SALT).decode()}${b64encode(LONG_KEY[:32]).decode()}",
    "{PBKDF2_SHA256}" + b64encode((100).to_bytes(4) + SALT + LONG_KEY).decode(),
    "{BCRYPT}$2b$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi",
    "{bcrypt}$2a$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi",
    "{BLF-CRYPT}$2y$04$abcdefghijklmnopqrstuuRYHuwq6VOVEg5t5gHn6M9LpGL5NoXYi",
    "{SHA256-CRYPT}$5$a+b-c_d$s5dcHWTcu3K2AXMuMwlqz0dY0eGhwaC1YcrM/8aaM.A",
]
SSHA = next(stored for stored in IMPORTED if stored.startswith("{SSHA}"))


def stored_hash(c):
    return c.store.entries[c.id(KIT)].value(c.store.ids["Std-password"])


@pytest.mark.parametrize("stored", IMPORTED)
def test_an_imported_hash_verifies_and_is_upgraded_without_ending_tokens(c, stored):
    c.put(KIT, "Std-password", stored)
    earlier = c.signed_in(KIT)
    assert outcome(c.login, "kit", "sesame") == outcome(c.login, "kit", "s\0") == "unauthorized"
    assert stored_hash(c) == stored
    kit = c.login("kit", PASSWORD)
    assert stored_hash(c).startswith("{ARGON2}$argon2id$v=19$m=19456,t=2,p=1$")
    assert kit.works() and earlier.works()
    assert password_hashes.verify(stored_hash(c), PASSWORD.encode())


@pytest.mark.parametrize(
    ("stored", "reason"),
    [
        ("{SASL}kit@EXAMPLE.ORG", "not supported"),
        ("{CRYPT}$gy$j9T$abc$def", "only DES"),
        ("{CRYPT}$y$j9T$abc$def", "malformed"),
        ("{CRYPT}$y$jFT$saltsaltsalt$" + "." * 43, "too long"),
        ("{CRYPT}$y$jZT$saltsaltsalt$" + "." * 43, "too long"),
        ("{PBKDF2-SHA256}999999999$c2FsdA$" + "A" * 43, "too long"),
        ("{PBKDF2-SHA256}1000$c2FsdA$c2FsdA", "malformed"),
        ("{PBKDF2_SHA256}AAAIAA==", "malformed"),
        ("{CRYPT}!locked", "only DES"),
        ("{CRYPT}$6$salt", "malformed"),
        ("{SSHA}c2hvcnQ=", "malformed"),
        ("{SSHA}not base64", "malformed"),
        ("{ARGON2}$argon2id$v=19$m=1,t=0,p=0$c2FsdHNhbHQ$c2FsdHNhbHQ", "malformed"),
        ("{ARGON2}$argon2id$v=19$m=4000000,t=9,p=1$c2FsdHNhbHQ$c2FsdHNhbHQ", "too long"),
        ("{CRYPT}$2b$31$" + "." * 53, "too long"),
        ("{CRYPT}$6$rounds=999999999$salt$" + "." * 86, "too long"),
        ("hunter2", "only a hash"),
    ],
)
def test_a_hash_that_cannot_be_verified_is_refused_without_being_quoted(c, stored, reason):
    refused = refusal(c.create, "/new", Std_password=stored)
    assert reason in refused.message and stored[-6:] not in refused.message


@pytest.mark.parametrize("stored", IMPORTED[-3:] + OTHER_FORMS)
def test_each_servers_form_takes_the_password_and_no_other(stored):
    assert password_hashes.verify(stored, PASSWORD.encode())
    for wrong in ("sesame", PASSWORD + "\0", "x" * 600):
        assert not password_hashes.verify(stored, wrong.encode())


def test_bcrypt_under_any_label_does_not_prove_a_long_password():
    assert not password_hashes.proves_all_of("{BCRYPT}$2b$04$" + "." * 53, b"x" * 72)


def test_a_mistake_that_des_cannot_see_is_not_stored(c):
    c.put(KIT, "Std-password", "{CRYPT}abz3SNMDtvA4w")
    assert c.login("kit", "long-passwrod").works()
    assert c.login("kit", "long-password").works()


def test_adding_a_hash_again_undoes_no_later_change(c):
    c.edit(KIT, "Std-password", add=[SSHA])
    c.login("kit", PASSWORD).set_password(KIT, "newer heron quilt", current=PASSWORD)
    c.edit(KIT, "Std-password", add=[SSHA])
    assert c.login("kit", "newer heron quilt").works()


def test_an_upgrade_loses_to_a_reset_during_its_hash(c):
    c.put(KIT, "Std-password", SSHA)
    finish, twin = start_login(c, PASSWORD), start_login(c, PASSWORD)
    assert twin().status == 200
    c.set_password(KIT, "reset heron quilt")
    assert finish().status == 401 and c.login("kit", "reset heron quilt").works()


def test_an_upgrade_loses_to_an_earlier_reset_that_had_not_arrived(c):
    c.put(KIT, "Std-password", SSHA)
    other = c.replica()
    other.set_password(KIT, "reset heron quilt")
    c.wait(600)
    stale = c.login("kit", PASSWORD)
    c.sync(other)
    assert not stale.works()
    for node in (c, other):
        assert outcome(node.login, "kit", PASSWORD) == "unauthorized"
        assert node.login("kit", "reset heron quilt").works()


def test_upgrades_on_two_nodes_converge_and_end_no_token(c):
    c.put(KIT, "Std-password", SSHA)
    other = c.replica()
    tokens = [node.login("kit", PASSWORD) for node in (c, other)]
    c.sync(other)
    assert stored_hash(c) == stored_hash(other) != SSHA
    assert all(token.works() for token in tokens)


def test_a_node_that_takes_no_writes_still_signs_people_in(c):
    c.put(KIT, "Std-password", SSHA)
    c.node.fail_storage("the disk is full")
    assert c.login("kit", PASSWORD).works() and stored_hash(c) == SSHA
