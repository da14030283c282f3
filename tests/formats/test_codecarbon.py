import gzip

import pytest

from carbonplug import InputError
from carbonplug.formats.files import read_file
from carbonplug.formats.power.codecarbon import read_emissions
from carbonplug.formats.power.load_sweep import read_sweep
from tests.study.emissions import row, write


def read(path):
    return read_emissions(read_file(path))


def test_energy_is_in_joules_and_carbon_in_grams_without_the_pue(tmp_path):
    [run] = read(write(tmp_path / "e.csv", row("a", 3600, 180, gpu=100, ram=20, pue=2)))
    assert run.joules == pytest.approx({"cpu": 324e3, "gpu": 180e3, "total": 540e3})
    assert (run.grams, run.fault) == (pytest.approx(15), "")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"cpu_energy": -0.07}, "cpu_energy is -0.07, which is negative"),
        ({"duration": 0}, "duration is 0"),
        ({"duration": ""}, "duration is blank"),
        ({"energy_consumed": ""}, "energy_consumed is blank"),
        ({"energy_consumed": "nan"}, "nothing was measured"),
        ({"emissions": ""}, "emissions is blank"),
        ({"energy_consumed": 1e-6}, "less than the sum of its parts"),
        ({"cpu_energy": 0.07, "energy_consumed": 0.08}, "far more than its cpu_power"),
        ({"emissions": 1e300}, "more than any machine"),
        ({"pue": 0}, "pue is 0"),
    ],
)
def test_an_impossible_row_is_marked(tmp_path, change, fault):
    good, bad = read(write(tmp_path / "e.csv", row("a", 60, 50), row("a", 60, 50, **change)))
    assert not good.fault
    assert fault in bad.fault
    assert bad.place.endswith("e.csv:3")


@pytest.mark.parametrize("change", [{"cpu_power": 5}, {"cpu_count": 1}])
def test_a_low_last_reading_or_a_share_of_a_slurm_node_is_possible(tmp_path, change):
    assert not read(write(tmp_path / "e.csv", row("a", 60, 150, **change)))[0].fault


def test_of_a_flushed_tracker_the_last_row_counts_and_of_a_restarted_one_the_first(tmp_path):
    flushed = [row("a", seconds, 50, run_id="x") for seconds in (10, 20, 30)]
    restarted = [row("b", 30, 50, run_id="y"), row("b", 20, 125, run_id="y")]
    runs = read(write(tmp_path / "e.csv", *flushed, *restarted))
    assert [not run.fault for run in runs] == [False, False, True, True, False]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").replace(".", ",").encode(),
        lambda text: text.replace(",", "  , ").encode(),
        lambda text: f"\ufeffMy runs\r\n\r\n{text.upper()}".encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_runs(tmp_path, save):
    path = write(tmp_path / "e.csv", row("A", 60.5, 50), row("B", 30.25, 70))
    clean = [(run.project, run.seconds, run.joules, run.grams) for run in read(path)]
    path.write_bytes(save(path.read_text()))
    assert [(run.project, run.seconds, run.joules, run.grams) for run in read(path)] == clean


def test_text_for_a_number_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r'e\.csv:2: duration is "long"'):
        read(write(tmp_path / "e.csv", row("a", 60, 50, duration="long")))


@pytest.mark.parametrize(
    ("name", "rows", "faults"),
    [
        ("energytracker_v2.4_padded.csv", 46, 0),
        ("green-ml-bench_v3.2.csv", 502, 0),
        ("green-rl_v3.0.csv", 7, 0),
        ("pypx-repack_v2.2.csv", 2, 1),
        ("upstream/emissions_2020_layout.csv", 100, 0),
        ("upstream/emissions_2024.csv", 28, 9),  # two blank rows, and seven flushes
        ("grid5000-gemini/CPU_08_11/591_0/emissions.csv", 4, 1),
    ],
)
def test_every_published_layout(shared, name, rows, faults):
    runs = read(shared / "data/clusters/codecarbon" / name)
    assert (len(runs), sum(bool(run.fault) for run in runs)) == (rows, faults)


@pytest.mark.parametrize(
    ("text", "threads"),
    [
        ("test,threads,load,PkgWatt\nCPUStress,8,0,36\nCPUStress,8,100,72\nipsec,8,100,99\n", 8),
        ("cores_used,cpu_load,rapl_power,rapl_energy,duration\n0,0,1,0.0003,30\n8,100,36,0.0006,30\n", 8),
        ("load,watts\n0%,36\n100%,72\n", None),
    ],
)
def test_each_kind_of_sweep(tmp_path, text, threads):
    (tmp_path / "s.csv").write_text(text)
    sweep = read_sweep(read_file(tmp_path / "s.csv"))
    assert (list(sweep.loads), list(sweep.watts), sweep.threads) == ([0, 1], pytest.approx([36, 72]), threads)
