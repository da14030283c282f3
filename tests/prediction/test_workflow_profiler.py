import gzip
import os
import subprocess
import sys
import time

import pytest

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.workflows.runs import read_runs
from carbonplug.prediction.samples import cut_samples
from carbonplug.prediction.workflow_profiler import collect_traces, profile_workflow

FRACTIONS = (0.1, 0.2, 0.4)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines.txt").write_text("".join(f"{number:09}\n" for number in range(1000)))


@pytest.fixture
def cut(tmp_path):
    def samples(files):
        folders = [tmp_path / str(fraction) for fraction in FRACTIONS]
        for folder in folders:
            folder.mkdir()
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        cut_samples([tmp_path / name for name in files], FRACTIONS, folders)
        return [[(folder / name).read_bytes() for name in files] for folder in folders]

    return samples


def fastq(count, length=4):
    """Qualities start with @, as they may."""
    return "".join(f"@r{number}\n{'A' * length}\n+\n{'@' * length}\n" for number in range(count)).encode()


def test_gzipped_mates_stay_paired_and_span_the_file(cut):
    samples = cut({"s_R1.fq.gz": gzip.compress(fastq(200)), "s_R2.fq.gz": gzip.compress(fastq(200, 9))})
    for pair, count in zip(samples, (20, 40, 80), strict=True):
        first, second = (gzip.decompress(data).splitlines()[::4] for data in pair)
        assert first == second
        assert (len(first), int(first[-1][2:]) > 180) == (count, True)


def test_wrapped_fasta_records_stay_whole(cut):
    [[sample], _, _] = cut({"g.fa": "".join(f">s{n}\nAC\nGT\n" for n in range(20)).encode()})
    assert sample == b">s0\nAC\nGT\n>s10\nAC\nGT\n"


def test_lines_keep_comments_and_header(cut):
    [[sample], _, _] = cut({"t.csv": b"# note\na,b\n" + b"".join(b"%d,0\n" % n for n in range(1, 21))})
    assert sample == b"# note\na,b\n10,0\n20,0\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"s_1.fq": fastq(200), "s_2.fq": fastq(199)}, "its mate"),
        ({"s.fq": fastq(200)[:-9]}, r"s.fq:793: .* cut short"),
        ({"s.gz": gzip.compress(fastq(200))[:-20]}, "damaged"),
        ({"s.bam": b"BAM\1\0\0"}, "not text"),
        ({"g.fa": b">one\nACGT\n"}, "too few records"),
    ],
)
def test_inputs_that_cannot_be_cut_are_refused(cut, files, message):
    with pytest.raises(InputError, match=message):
        cut(files)


def test_a_commands_own_traces_give_the_tasks_and_their_full_sizes(tmp_path):
    """The command is typed as for a full run. Its engine splits the input in chunks of 1,000 bytes."""
    (tmp_path / "engine.sh").write_text(
        "echo name,realtime,input_bytes > trace.txt; size=$(wc -c < $1)\n"
        'for n in $(seq $((size / 1000))); do echo "P:MAP ($n),10,1000"; done >> trace.txt\n'
        "echo P:MERGE,20,$((500 + size / 2)) >> trace.txt\n"
    )
    profile = profile_workflow(["lines.txt"], ["sh", "engine.sh", "lines.txt"], "out", fractions=FRACTIONS)
    assert [run.input_bytes for run in read_runs("out") if run.task == "P:MERGE"] == [1000, 1500, 2500]
    assert [(task.task, task.input_bytes) for task in profile.tasks] == [("P:MAP", 1000)] * 10 + [
        ("P:MERGE", 5500)
    ]


def test_a_file_name_stays_text_in_a_shell_step(tmp_path):
    name = "-a b; touch $(echo x)"
    (tmp_path / "lines.txt").rename(name)
    profile_workflow([name], {"copy": "cp {1} copy"}, "out", fractions=FRACTIONS)
    assert sorted(path.stat().st_size for path in tmp_path.glob("out/*/*/copy")) == [1000, 2000, 4000]


def test_a_failing_command_leaves_the_earlier_profile_whole(tmp_path):
    profile_workflow(["lines.txt"], ["wc", "{inputs}"], "out")
    before = (tmp_path / "out/runs.csv").read_bytes()
    with pytest.raises(CarbonplugError, match=r"(?s)status 3.*no licence"):
        profile_workflow(["lines.txt"], {"a": "echo no licence; exit 3"}, "out")
    assert (tmp_path / "out/runs.csv").read_bytes() == before


def test_termination_ends_the_users_command(tmp_path):
    step = "wait=echo $$ > {here}/part; mv {here}/part {here}/pid; exec sleep 60"
    arguments = ["profile", "workflow", "-i", "lines.txt", "--step", step, "-e", "out"]
    with subprocess.Popen([sys.executable, "-m", "carbonplug", *arguments]) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_traces_that_exist_are_collected(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/execution_trace_1.txt").write_text("name\trealtime\trchar\nP:A (x)\t1m 2s\t1 KB\n")
    collect_traces(["old"], "out", node="n")
    [run] = read_runs("out")
    assert (run.node, run.workflow, run.task, run.runtime_seconds, run.read_bytes) == (
        "n",
        "P",
        "P:A",
        62,
        1024,
    )
