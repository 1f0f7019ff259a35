import subprocess
import sys

SCRIPT = """
import sys
from ud_proto.auth.password_strength import _estimate
from ud_server.runtime.word_lists import forget_word_lists

for _ in range(2):
    assert _estimate("basketball")["score"] == 0
    held = sys.getallocatedblocks()
    forget_word_lists()
    assert sys.getallocatedblocks() < held - 100_000
"""


def test_a_common_password_is_still_known_after_the_lists_were_given_back():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
