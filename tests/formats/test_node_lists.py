import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import InputError, platform_xml, read_platform
from carbonplug.model.platform import UNLIMITED
from tests.logs import LOGS

MIB, GIB = 2**20, 2**30
SCONTROL = (LOGS / "scontrol.txt").read_text()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")

    def site(text, **options):
        (folder / "nodes").write_text(text)
        (folder / "p.xml").write_text(platform_xml(nodes=folder / "nodes", **options))
        platform = read_platform(folder / "p.xml")
        return {
            name: (*kind.resources, kind.partitions)
            for name, kind in map(platform.__getitem__, range(len(platform)))
        }

    return site


@pytest.mark.parametrize("text", [SCONTROL, SCONTROL.replace("\n   ", " ")], ids=["blocks", "oneliner"])
def test_slurm_nodes(site, text):
    cpu = (16, 64 * GIB, 0, UNLIMITED, {"cpu", "debug"})
    assert site(text) == {"cpu09": cpu, "cpu10": cpu, "gpu1": (32, 128 * GIB, 4, UNLIMITED, {"gpu"})}


def test_slurm_json(site):
    node = {"name": "a", "cpus": 2, "real_memory": 5, "gres": "gpu:2", "partitions": ["p"]}
    assert site(json.dumps({"nodes": [node]})) == {"a": (2, 5 * MIB, 2, UNLIMITED, {"p"})}


def test_slurm_json_with_unset_fields_and_free_text(site):
    node = {"name": "a", "cpus": 2, "gres": None, "tres": "cpu=2,gres/gpu=3", "reason": "was NodeName=b"}
    assert site(json.dumps({"nodes": [node]})) == {"a": (2, UNLIMITED, 3, UNLIMITED, set())}


def test_slots_of_one_machine_are_one_host(site):
    assert site((LOGS / "condor_status.txt").read_text()) == {
        "head.example.org": (8, 32000 * MIB, 0, UNLIMITED, set()),
        "wn01.example.org": (16, 64000 * MIB, 2, 32000 * MIB, set()),
    }
    assert site('Machine = "m"\nCpus = 3\nMemory = 10\n\n' * 2)["m"][:2] == (6, 20 * MIB)


@given(st.dictionaries(st.text("ab0019-.", min_size=1, max_size=12), st.integers(1, 2), min_size=1))
def test_every_node_keeps_its_name_and_cores(site, cores):
    hosts = site("\n".join(f"NodeName={name} CPUTot={count}" for name, count in cores.items()))
    assert {name: host[0] for name, host in hosts.items()} == cores


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Name OpSys Arch\nslot1@a LINUX X86_64", {}, "condor_status -af:th Machine"),
        ('NodeName=a"/> CPUTot=1', {}, "cannot name a host"),
        ("NodeName=a RealMemory=5", {}, 'node "a" has nan cores'),
        ('// pool\n[{"Machine": "m", "TotalCpus": 1}]', {}, "JSON has no comments"),
        (SCONTROL, {"cores": 4}, "Leave those options out"),
    ],
    ids=range(5),
)
def test_faults(site, text, options, message):
    with pytest.raises(InputError, match=message):
        site(text, **options)
