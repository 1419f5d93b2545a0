import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from maxent.kernels.strings import StringTable, pack

# Few letters, NUL among them, make near misses at every length around the slot's 8 and 11 bytes.
STRINGS = st.lists(st.text("a\0é", max_size=20) | st.text(), max_size=60)


def numbered(strings):
    return {string: number for number, string in enumerate(dict.fromkeys(strings))}


@given(STRINGS, STRINGS)
def test_numbers_are_those_of_a_dict(added, sought):
    table, expected = StringTable(1), numbered(added)
    assert table.add(*pack(added)).tolist() == [expected[string] for string in added]
    assert table.strings() == list(expected)
    for copy in table, pickle.loads(pickle.dumps(table)):
        assert copy.find(*pack(sought + added)).tolist() == [expected.get(s, -1) for s in sought + added]


def test_growth_keeps_every_number():
    strings = [f"{n}" * (n % 7) for n in np.random.default_rng(0).integers(50_000, size=100_000)]
    table, expected = StringTable(), numbered(strings)
    numbers = np.concatenate([table.add(*pack(strings[:30_000])), table.add(*pack(strings[30_000:]))])
    assert numbers.tolist() == [expected[string] for string in strings]


def test_a_string_and_the_same_with_trailing_nuls_differ():
    strings = ["\0" * length for length in range(40)] + ["x" * 12 + "\0" * length for length in range(12)]
    assert StringTable.of(*pack(strings)).strings() == strings
