from tests.core.harness import DAY, Directory


def test_the_morgue_counts_down_and_pages_from_the_newest():
    d = Directory()
    d.delete(d.create("/older"))
    d.wait(10 * DAY)
    d.delete(d.create("/newer"))
    d.shred(d.create("/erased"))

    def days_left(query=""):
        left = [entry.get("restorableForS") for entry in d.call("GET", f"morgue{query}")]
        return [seconds and round(seconds / DAY) for seconds in left]

    assert days_left() == [20, 30, None]
    assert days_left("?newest=true&limit=2") == [None, 30]
    cursor = dict(d.send("GET", "morgue?newest=true&limit=2").headers)["next-cursor"]
    assert days_left(f"?newest=true&cursor={cursor}") == [20]
    d.wait(21 * DAY)
    assert days_left() == [None, 9, None]
