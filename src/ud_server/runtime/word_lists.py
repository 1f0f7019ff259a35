"""Gives back the 10 MB of words that zxcvbn loads to judge a new password."""

import sys


def forget_word_lists() -> None:
    """Only while no thread is judging one. The next to be judged imports them again."""
    if (matching := sys.modules.get("zxcvbn.matching")) is None:
        return
    # A module's functions refer back to it, and the cycle collector may have been told to skip it.
    matching.RANKED_DICTIONARIES.clear()
    matching.FREQUENCY_LISTS.clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "zxcvbn"]:
        del sys.modules[name]
