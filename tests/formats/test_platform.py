import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.platform.reader import read_platform
from carbonplug.model.platform import UNLIMITED

HEAD = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("platform") / "p.xml"


@pytest.fixture(scope="module")
def read(path):
    """Reads a platform whose one zone holds `body`, from line 4 on."""

    def read(body, roles=None, head=HEAD):
        path.write_text(f'{head}<platform version="4.1"><zone id="top">\n{body}\n</zone></platform>')
        return read_platform(path, roles)

    return read


def props(**properties):
    return "".join(f'<prop id="{key}" value="{value}"/>' for key, value in properties.items())


def host(name="a", speed="1Gf", attributes="", **properties):
    return f'<host id="{name}" speed="{speed}" {attributes}>{props(**properties)}</host>'


def cluster(radical, name="c", prefix="n", **properties):
    return (
        f'<cluster id="{name}" prefix="{prefix}" suffix="" radical="{radical}" speed="1Gf">'
        f"{props(**properties)}</cluster>"
    )


def test_hosts_of_every_element_are_numbered_in_string_order(read):
    platform = read(
        cluster("9-10")
        + '<AS id="old"><cabinet id="k" prefix="k" suffix=".x" radical="1,3" power="5"/></AS>'
        + '<peer id="p" speed="2f"/>'
        + host("Z")
    )
    assert platform.names == ["Z", "k1.x", "k3.x", "n10", "n9", "p"]
    assert platform[1].type.speeds == (5,)
    assert platform[1].type.zones == ("top", "old")


@given(st.sets(st.integers(0, 40), min_size=1), st.integers(0, 4))
def test_radical_names_exactly_the_hosts_in_its_ranges(read, starts, length):
    radical = ",".join(f"{5 * start}-{5 * start + length}" for start in starts)
    expected = sorted(f"n{5 * start + step}" for start in starts for step in range(length + 1))
    assert read(cluster(radical)).names == expected


def test_speed_units_cores_and_starting_pstate(read):
    kind = read(host(speed="2kf, 1.5gigaflops,3e-3Tf,7, 1Yf", attributes='core="6" pstate="1.0"')).types[0]
    assert kind.speeds == pytest.approx((2e3, 1.5e9, 3e9, 7, 1e24))
    assert (kind.cores, kind.pstate) == (6, 1)


def test_hosts_declared_alike_share_a_type(read):
    platform = read("".join(host(f"h{n}", wattage_off=1) for n in range(512)) + host("x", wattage_off=2))
    assert [len(hosts) for hosts in platform.members.values()] == [512, 1]


@pytest.mark.parametrize(
    ("cores", "properties", "expected"),
    [
        (4, {"wattage_per_state": "10:25:40"}, (10, 25, 40)),
        (4, {"wattage_per_state": " 10 : 40 "}, (10, 10, 40)),
        (4, {"watt_per_state": "10:25:40"}, (10, 20, 40)),  # one busy core of four draws 20 + 20 / 4
        (1, {"watt_per_state": "10:40"}, (10, 40, 40)),
    ],
)
def test_wattages(read, cores, properties, expected):
    kind = read(host(attributes=f'core="{cores}"', watt_off=3, **properties)).types[0]
    assert (kind.wattages, kind.wattage_off) == ((expected,), 3)


def test_what_is_not_declared_is_missing_and_not_zero(read):
    kind = read(host()).types[0]
    assert (kind.wattages, kind.wattage_off, kind.intensity, kind.memory_bytes) == ((), None, None, UNLIMITED)


def test_sleep_pstate_may_have_speed_zero(read):
    kind = read(host(speed="1Gf,0f,0.1f,0.01f", sleep_pstates="1:2:3")).types[0]
    assert (kind.sleep_states, kind.computing_pstates) == (((1, 2, 3),), [0])


def test_nearest_intensity_wins_and_files_are_relative_to_the_platform(read, path):
    platform = read(
        props(carbon_intensity_file="grid/de.csv")
        + host("a")
        + host("b", carbon_intensity=0)
        + cluster("0", carbon_intensity=50)
    )
    assert [platform[n].type.intensity for n in range(3)] == [path.parent / "grid/de.csv", 0, 50]


def test_memory_gpus_and_partitions(read):
    kind = read(props(partitions="gpu, long") + host(memory="2GiB", gpus=4, gpu_memory="1.5 GB")).types[0]
    assert tuple(kind.resources) == (1, 2 * 1024**3, 4, 1_500_000_000)
    assert kind.partitions == {"gpu", "long"}


def test_roles(read):
    body = host("master_host") + host("disk", "0f", role="storage") + cluster("0-1")
    platform = read(body)
    assert (platform.names, platform.master.name) == (["n0", "n1"], "master_host")
    assert [store.name for store in platform.storage] == ["disk"]
    platform = read(body, {"n1": "master"})
    assert (platform.names, platform.master.name) == (["master_host", "n0"], "n1")
    assert read(host()).master is None
    with pytest.raises(InputError, match='no host "n2"'):
        read(body, {"n2": "storage"})


def test_profiles_mark_only_their_hosts(read):
    platform = read(
        host(attributes='state_file="a.txt"')
        + cluster("0-2")
        + '<trace_connect kind="SPEED" trace="t" element="n1"/>'
        + '<trace_connect kind="LATENCY" trace="t" element="n2"/>'
    )
    assert [platform[n].type.follows_profile for n in range(4)] == [True, False, True, False]


def two_clusters(gw_src, gw_dst):
    route = f'<zoneRoute src="c" dst="d" gw_src="{gw_src}" gw_dst="{gw_dst}"/>'
    return cluster("0") + cluster("0", "d", "m") + route


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (host(speed="2f,1f", wattage_per_state="1:2"), 'host "a" has 2 speeds but 1 entry'),
        (host(wattage_per_state="1:2:3:4"), '"1:2:3:4" in wattage_per_state'),
        (host(wattage_per_state="1:-2"), '"-2" in wattage_per_state'),
        (host(wattage_off="inf"), '"inf" in wattage_off'),
        (host(carbon_intensity="NaN"), '"NaN" in carbon_intensity'),
        (host(carbon_intensity="1,234"), '"1,234" in carbon_intensity'),
        (host(speed="3GHz"), '"3GHz" in speed'),
        (host(speed="1e999f"), '"1e999f" in speed'),
        (host(speed="0f"), "speed 0 in pstate 0"),
        (host(speed="1f,0f,1f,1f,0f", sleep_pstates="1:2:3"), "speed 0 in pstate 4"),
        (host(speed="1f,0f,1f,0f", sleep_pstates="1:2:3"), "never finish switching"),
        (host(speed="1f,1f,1f", sleep_pstates="1:2:3"), '"3" in sleep_pstates'),
        (host(speed="1f,1f,1f", sleep_pstates="1:1:2"), "two uses"),
        (host(speed="1f,1f,1f", sleep_pstates="0:1:2"), "Add one to compute in"),
        (host(attributes='pstate="1"'), '"1" in pstate'),
        (host(attributes='core="0"'), '"0" in core'),
        (host(attributes='cores="8"'), 'unknown attribute "cores"'),
        (host(memory="256"), "size with its unit"),
        (host(role="boss"), 'role "boss"'),
        (host("master_host") + host(role="master"), "second master"),
        (host("n1") + cluster("0-1"), 'repeats the name "n1" from line 4'),
        (props(k=1) + props(k=2), 'prop "k" is given a second'),
        (cluster("0-2,2"), 'declares "n2" twice'),
        (cluster("5-2"), '"5-2" in radical'),
        (cluster("1-1000000000"), "1,000,000,000 hosts"),
        (two_clusters("md_router", "nc_router"), "<zoneRoute> has its gateways swapped"),
        (two_clusters("nc_router", "typo"), 'gw_dst="typo"'),
        ('<host id="a"/>', "has no speed"),
        ('<Host id="a"/>', "not an element"),
        ('<host id="a" speed="1f"><property id="k"/></host>', "cannot stand inside"),
        ("<host id=a>", "not valid XML"),
        ("".join(f'<zone id="z{n}">' for n in range(70)) + "</zone>" * 70, "more than 64 zones deep"),
    ],
    ids=lambda value: value[:40],
)
def test_fault_names_its_line(read, body, message):
    with pytest.raises(InputError, match=f"p.xml:4: .*{message}"):
        read(body)


@pytest.mark.parametrize("amount", ["-1Gbps", "NaN", "inf", "1e999Bps", "5Mbps,-1Mbps"])
@pytest.mark.parametrize(
    "element",
    [
        '<link id="l" bandwidth="{}" latency="0"/>',
        '<link id="l" bandwidth="54Mbps,1.25e8" latency="{}"/>',
        '<cluster id="c" radical="0" speed="1f" bw="{}" lat="0s"/>',
        '<cluster id="c" radical="0" speed="1f" bw="1Bps" lat="5E-5" bb_lat="{}"/>',
    ],
)
def test_links_need_amounts_that_can_be(read, element, amount):
    with pytest.raises(InputError, match=f'p.xml:4: .*="{amount}". Give a finite amount'):
        read(host() + element.format(amount))


def test_blank_lines_before_the_declaration_count_as_lines(read):
    with pytest.raises(InputError, match=r"p\.xml:6: .*in speed"):
        read(host(speed="fast"), head="\n\n" + HEAD)


def test_platform_without_a_compute_host_is_refused(read):
    with pytest.raises(InputError, match="no compute host"):
        read(host("master_host"))


def test_entity_bomb_is_refused(read):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    with pytest.raises(InputError, match="entit"):
        read(host("&e10;"), head=f'<!DOCTYPE platform [<!ENTITY e0 "boom">{entities}]>')


def test_external_entity_is_refused(read, tmp_path):
    (tmp_path / "more.xml").write_text(host("b"))
    with pytest.raises(InputError, match="declares XML entities"):
        read(host() + "&more;", head=f'<!DOCTYPE platform [<!ENTITY more SYSTEM "{tmp_path}/more.xml">]>')


def test_examples_of_simgrid_and_batsim_load(shared):
    refused = {}
    examples = list((shared / "batsim-examples").rglob("*.xml"))
    for example in examples:
        try:
            read_platform(example)
        except InputError as error:
            refused[f"{example.parent.name}/{example.name}"] = str(error)
    assert len(examples) > 60
    assert list(refused) == ["batsim-platforms/energy_platform.xml"]
    assert ':22: host "Venus" has 7 speeds but 6' in refused["batsim-platforms/energy_platform.xml"]


def test_hosts_are_those_that_batsim_announced(shared):
    recordings = list(shared.glob("batsim-*/*/messages.jsonl.gz"))
    assert recordings
    for recording in recordings:
        with gzip.open(recording) as lines:
            announced = json.loads(next(lines))["batsim"]["events"][0]["data"]["compute_resources"]
        platform = read_platform(recording.with_name("platform.xml"))
        assert [(h["name"], h["properties"], h["zone_properties"]) for h in announced] == [
            (name, {"role": "", **kind.properties}, kind.zone_properties)
            for name, kind in map(platform.__getitem__, range(len(platform)))
        ]
