"""The three models of Saraiva et al. (arXiv:2508.13693) on their host, against the paper and Batsim.

    python validation/paper_models.py [PLATFORM.xml]

The paper's raw measurements could not be obtained, so this gives no error against CodeCarbon.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from lxml import etree
from suite import verdict

from carbonplug import simulate
from carbonplug.formats.files import write_files
from carbonplug.model.units import JOULES_PER_KWH
from carbonplug.study.calibration.inputs import CalibratedJob, workload_files


class Model(NamedTuple):
    gflop: float
    gflops_per_core: float
    printed_seconds: float
    batsim_seconds: float
    batsim_joules: float


# The last two columns are `execution_time` and `consumed_energy` from Batsim 4.2.1 with -E, under batsched
# 1.4.0's easy_bf_fast, on the files that `write_inputs` makes.
MODELS = {
    "ResNet18": Model(182, 12, 2.5, 2.527778, 101.111111),
    "BERT large": Model(1250, 4.5, 46, 46.296296, 1851.851852),
    "DLRM": Model(13, 4.8, 0.45, 0.451389, 18.055556),
}
CORES, PRINTED_WATTS, PRINTED_GRAMS_PER_KWH = 6, 40, 98.348


def write_inputs(name: str, platform: Path, folder: Path) -> tuple[Path, Path]:
    """The host at the model's speed, and a job that spreads the model's FLOP over all cores."""
    model, tree = MODELS[name], etree.parse(platform)
    tree.find(".//host").set("speed", f"{model.gflops_per_core}Gf")
    job = CalibratedJob(name, model.gflop / CORES / model.gflops_per_core, CORES)
    files = workload_files([job], CORES, 1e9 * model.gflops_per_core)
    files["platform.xml"] = etree.tostring(tree, xml_declaration=True)
    write_files({folder / path: [data] for path, data in files.items()})
    return folder / "platform.xml", folder / "workload.json"


def engines() -> list[str]:
    installed = {"embedded": True, "simgrid": find_spec("simgrid"), "batsim": which("batsim")}
    return [engine for engine, there in installed.items() if there]


def main(platform: Path) -> int:
    rows, used = {}, engines()
    for name, model in MODELS.items():
        for engine in used:
            with TemporaryDirectory() as scratch:
                summary = simulate(*write_inputs(name, platform, Path(scratch)), engine=engine).summary
            printed_joules = PRINTED_WATTS * model.printed_seconds
            rows[name, engine] = {
                "s": summary.makespan_seconds,
                "s, Batsim": model.batsim_seconds,
                "s, paper": model.printed_seconds,
                "J": summary.energy_joules,
                "J, Batsim": model.batsim_joules,
                "J, paper": printed_joules,
                "g": summary.carbon_grams,
                "g, paper": printed_joules / JOULES_PER_KWH * PRINTED_GRAMS_PER_KWH,
            }
    table = pd.DataFrame(rows).T
    print(table.to_string(float_format="{:.7g}".format))
    print(
        f"The paper's joules are its {PRINTED_WATTS} W at full load times its times, which have two digits."
    )
    limits = {}
    for column in (column for column in table if ", " in column):
        unit, source = column.split(", ")
        worst = 100 * (table[unit] / table[column] - 1).abs().max(skipna=False)
        limits[f"{unit} against {source}, worst"] = worst, 2 if source == "paper" else 0.001
    return verdict(limits)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("paper_host.xml")))
