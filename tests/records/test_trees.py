from hypothesis import given, settings
from hypothesis import strategies as st

from ud_proto.records import canonical, sha256_hex, trees


class MemoryNodes:
    """Forgets retired nodes, so that a tree which still needs one fails."""

    def __init__(self):
        self.texts = {}
        self.loads = 0

    def load(self, hash_):
        self.loads += 1
        return self.texts[hash_]

    def save(self, hash_, level, text):
        self.texts[hash_] = text

    def retire(self, hash_, level):
        del self.texts[hash_]


def root_by_the_book(entries, shape):
    """The specification's words, one level at a time."""
    items, level = entries, 0
    while items:
        groups = [[]]
        for item in items:
            groups[-1].append(item)
            full = len(groups[-1]) == (shape.max_children if level else shape.max_entries)
            if full or trees.trailing_zeros(item[0]) >= shape.leaf_bits + shape.step_bits * level:
                groups.append([])
        items = [
            [
                group[-1][0],
                sha256_hex(
                    canonical(
                        {"e": group, "l": level, "t": "node"}
                        if level
                        else {"e": group, "t": "leaf"}
                    )
                ),
                sum(child[2] for child in group) if level else len(group),
                sum(item[-1] for item in group),
            ]
            for group in groups
            if group
        ]
        if len(items) == 1:
            return trees.Summary(*items[0][1:])
        level += 1
    return trees.EMPTY


shapes = st.builds(
    trees.TreeShape, st.integers(1, 3), st.integers(1, 2), st.integers(2, 6), st.integers(2, 4)
)
ranges = st.tuples(st.integers(0, 120), st.integers(1, 90), st.integers(0, 2))


@settings(max_examples=300)
@given(shapes, st.lists(st.lists(ranges, max_size=3), max_size=6))
def test_a_tree_updated_in_steps_equals_one_built_at_once(shape, steps):
    nodes, tree, state = MemoryNodes(), trees.EMPTY, {}
    for step in steps:
        changes = {
            f"k{n:03}": [f"k{n:03}", "h", size] if size else None
            for start, length, size in step
            for n in range(start, start + length)
        }
        state = {key: entry for key, entry in (state | changes).items() if entry}
        tree = trees.update(tree, sorted(changes.items()), nodes, shape)
        entries, fresh = sorted(state.values()), MemoryNodes()
        assert tree == trees.build(entries, fresh, shape) == root_by_the_book(entries, shape)
        assert nodes.texts == fresh.texts


def test_a_small_change_reads_few_nodes():
    nodes = MemoryNodes()
    tree = trees.build(([f"k{n:06}", "h", 1] for n in range(50_000)), nodes)
    nodes.loads = 0
    assert trees.update(tree, [("k025000", None)], nodes).count == 49_999
    assert nodes.loads <= 4 < len(nodes.texts) / 5
