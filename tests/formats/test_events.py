import pytest

from carbonplug.errors import InputError
from carbonplug.formats.batsim.events import read_events


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "events.txt").write_text("\n".join(lines))
        return read_events(tmp_path / "events.txt", hosts=4)

    return read


def test_events_sort_by_time_and_hosts_return_before_others_leave(read):
    events = read(
        '{"type": "machine_unavailable", "resources": "0-1 3", "timestamp": 20}',
        "",
        '{"type": "machine_available", "resources": "2", "timestamp": 20}',
        '{"type": "heat_wave", "timestamp": 5, "degrees": 41}',
    )
    assert [(event.time, event.type, str(event.hosts)) for event in events] == [
        (5, "heat_wave", "None"),
        (20, "machine_available", "2"),
        (20, "machine_unavailable", "0-1 3"),
    ]
    assert events[0].description["degrees"] == 41


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"type": "machine_available", "resources": "2-5", "timestamp": 1}', "platform lacks: 4-5"),
        ('{"type": "machine_available", "resources": "node1", "timestamp": 1}', "not names"),
        ('{"type": "machine_available", "timestamp": 1}', 'lacks the field "resources"'),
        ('{"type": "Machine-Unavailable", "resources": "1", "timestamp": 1}', "Write machine_unavailable"),
        ('{"type": "machine_availabel", "resources": "1", "timestamp": 1}', "Write machine_available"),
        ('{"type": "x", "timestamp": -1}', 'field "timestamp"'),
        ('{"type": "x", "timestamp": NaN}', "not valid JSON"),
    ],
)
def test_faulty_event_is_named_by_its_line(read, line, message):
    with pytest.raises(InputError, match=f"events.txt:2: .*{message}"):
        read('{"type": "x", "timestamp": 0}', line)


def test_list_of_events_is_refused_with_the_mend(read):
    with pytest.raises(InputError, match="one event to a line"):
        read("[", '{"type": "x", "timestamp": 0}', "]")


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_other_line_ends(read, end):
    assert [event.time for event in read(end.join(f'{{"type": "x", "timestamp": {t}}}' for t in "12"))] == [
        1,
        2,
    ]
