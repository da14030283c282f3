import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.model.hostset import HostMap, HostSet

sets = st.sets(st.integers(0, 29))


@given(sets, sets, st.integers(0, 31))
def test_agrees_with_pythons_sets(a, b, count):
    first, second = HostSet.of(a), HostSet.of(b)
    for ours, expected in [
        (first & second, a & b),
        (first | second, a | b),
        (first - second, a - b),
        (first.first(count), sorted(a)[:count]),
        (HostSet.parse(str(first)), a),
    ]:
        assert ours == HostSet.of(expected)
        assert (list(ours), len(ours)) == (sorted(expected), len(expected))
    assert first.covers(second) == (a >= b)
    assert first.meets(second) == bool(a & b)
    assert (count in first) == (count in a)


def test_is_written_as_batsim_writes_it():
    assert str(HostSet.of([5, 0, 1, 2, 7, 8])) == "0-2 5 7-8"


@pytest.mark.parametrize("text", ["3-1", "a", "1-", "-1"])
def test_refuses_other_text(text):
    with pytest.raises(ValueError, match="not a set of hosts"):
        HostSet.parse(text)


@given(st.lists(st.tuples(sets, st.integers(0, 2))), sets)
def test_a_map_agrees_with_a_list(assignments, asked):
    values, ours = [0] * 30, HostMap([(0, 0)], 30)
    for hosts, value in assignments:
        ours.assign(HostSet.of(hosts), value)
        for host in hosts:
            values[host] = value
    assert [ours[host] for host in range(30)] == values
    expected = {
        value: HostSet.of(h for h in asked if values[h] == value) for value in {values[h] for h in asked}
    }
    assert dict(ours.split(HostSet.of(asked))) == expected
