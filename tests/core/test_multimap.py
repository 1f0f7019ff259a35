"""A key's items pass from bare to a tuple to a dictionary, and back."""

from random import Random

from ud_proto.store.multimap import MultiMap


def test_it_holds_what_a_dictionary_of_ordered_sets_would():
    random, multimap, model = Random(1), MultiMap(), {"a": {}, "b": {}}
    for step in range(6000):
        key, item = random.choice("ab"), random.randrange(1, 30)
        if random.random() < (0.9, 0.01)[step // 500 % 2]:
            multimap.add(key, item)
            model[key][item] = None
        else:
            multimap.discard(key, item)
            model[key].pop(item, None)
        assert [*multimap.get(key)] == [*model[key]]
        assert (key in multimap.shared_keys()) == (len(model[key]) > 1)
