import os
import random
import re
import subprocess
import termios
from pathlib import Path

import pytest

from carbonplug import InputError, platform_xml, read_workload
from carbonplug.cluster.sizing import Size, Use
from carbonplug.condor import programs
from carbonplug.condor.advice import advise
from carbonplug.condor.history import latest_runs
from carbonplug.condor.submit import submit_lines
from carbonplug.formats.logs.condor_history import EXPORT_ATTRIBUTES
from tests.condor.pool import ME, SUBMIT_FILE, Terminal, finished
from tests.support import cli

GIB = 2**30
DRY = ("job.sub", "-dry-run", "job.ad")
PROMPT = "Enter submits now"
PROJECTS = ["dark matter", "O'Neil, #2; (a) = b", "Übung 名", "-queue", "queue 5", "007", "@=end", "a  b|c"]


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script in the place of one of HTCondor's programs."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def replace(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return replace


@pytest.mark.parametrize("project", PROJECTS)
def test_the_submit_parser_keeps_a_project_as_text(htcondor, classad, project):
    description = htcondor.Submit(
        "\n".join(["executable = /bin/true", *submit_lines("Green", "1.5h", project)])
    )
    values = [description.expand(f"MY.Carbonplug{name}") for name in ("Light", "MaxWait", "Project")]
    assert [classad.ExprTree(value).eval() for value in values] == [2, 5400, project]


@pytest.mark.parametrize(
    "project",
    ['a"b', "a\nqueue 9", "a\r", "a\tb", "$(HOME)", "$$(Name)", "$ENV(HOME)", "a\\", " ", "x" * 201],
)
def test_a_project_that_would_not_stay_text_is_refused(project):
    with pytest.raises(InputError, match="--project"):
        submit_lines(project=project)


@pytest.mark.parametrize("form", [["-long"], ["-json"], ["-af:th", *EXPORT_ATTRIBUTES]])
def test_the_attributes_come_back_through_condor_history(history, form):
    with history.open("w") as stream:
        for number, project in enumerate(PROJECTS):
            options = ["--sustainability", number % 3, "--max-wait", f"{number}h", f"--project={project}"]
            assert cli("condor", "submit", *options, *DRY).returncode == 0
            ours = re.findall(r"(?m)^(Carbonplug\w+)=(.*)$", Path("job.ad").read_text())
            stream.write(finished(number + 1, **dict(ours)))
    Path("log").write_bytes(subprocess.check_output(["condor_history", "-file", history, *form]))
    assert [(job.light, job.max_wait, job.project) for job in read_workload("log").jobs] == [
        (number % 3, number * 3600, project) for number, project in enumerate(PROJECTS)
    ]
    Path("site.xml").write_text(platform_xml(2, 32))
    shown = cli("usage", "log", "-p", "site.xml", "--intensity", 300, "--user", ME).stdout
    assert all(text in shown for text in ("2024-06-01", "8.0", *PROJECTS)), shown


def test_arguments_and_the_exit_status_pass_through(history):
    Path("job.sub").write_text(f"+CarbonplugLight = 1\n{SUBMIT_FILE}")
    done = cli("condor", "submit", "-batch-name", "my runs", *DRY, "--sustainability", "green")
    lines = Path("job.ad").read_text().splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert 'JobBatchName="my runs"' in lines
    assert [line for line in lines if "Carbonplug" in line] == ["CarbonplugLight=2"]
    assert cli("condor", "submit", "absent.sub", "-dry-run", "-").returncode == 1
    assert cli("condor", "submit", "--sustainability", "blue", *DRY).returncode == 2


def test_advice_is_the_sizing_rule_on_ones_own_successful_jobs(history):
    others = [
        {"owner": "other"},
        {"cmd": "/bin/truer"},
        {"ExitCode": 1},
        {"JobStatus": 3},
        {"RequestCpus": 8},
    ]
    history.rename(history.with_name("history.20240601T120000"))
    unfinished = finished(megabytes=9000).partition("***")[0]
    history.write_text("".join(finished(megabytes=9000, **other) for other in others) + unfinished)
    advice = advise(["job.sub"])
    assert advice.uses == [Use(1.0, GIB), Use(1.5, 2.5 * GIB), Use(1.2, 2 * GIB)]
    assert (advice.asked, advice.enough) == (Size(4, 16 * GIB, 0), Size(2, 3 * GIB, 0))


def test_a_new_request_is_shown_beside_jobs_with_other_requests(history):
    advice = advise(["job.sub", "-append", "request_memory = 1GB"])
    assert (len(advice.uses), advice.enough) == (3, None)
    assert "other requests" in advice.table() and re.search("1024 +2048 +2560 +-", advice.table())


def test_gpu_memory_is_advised(history):
    history.write_text(finished(RequestGPUs=1, GPUsMinMemory=8192, GPUsMemoryUsage=1280.0) * 3)
    advice = advise(["job.sub", "-append", "request_gpus = 1", "-append", "gpus_minimum_memory = 8GB"])
    assert re.search(r"GPU memory \(MB\) +8192 +1280 +1280 +1536", advice.table())


def test_without_the_file_condor_history_gives_the_same_advice(history, program):
    from_file = advise(["job.sub"])
    program("condor_config_val", "exit 1")
    assert advise(["job.sub"]) == from_file


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_what_a_plain_filter_does(tmp_path, seed):
    pick = random.Random(seed)
    jobs = [(number, pick.choice("abc"), pick.choice(["/x", "/y"])) for number in range(pick.randrange(60))]
    (path := tmp_path / "history").write_text("".join(finished(*job) for job in jobs))
    found = [int(re.search(rb"(?m)^ClusterId = (\d+)", ad)[1]) for ad in latest_runs("a", b'"/x"', path)]
    assert found == [number for number, *rest in reversed(jobs) if rest == ["a", "/x"]]


def test_the_search_takes_whole_names_on_any_line(tmp_path):
    ads = ['Cmd = "/x"\r\nOwner = "a" \r\n', 'OrigCmd = "/x"\nOwner = "a"\n', 'Cmd = "/x"\nOwner = "b"\n']
    (path := tmp_path / "history").write_bytes("".join(f'{ad}*** Owner = "a"\n' for ad in ads).encode())
    assert latest_runs("a", b'"/x"', path) == [ads[0].encode()]


def test_a_program_that_hangs_is_given_up(program, monkeypatch):
    monkeypatch.setattr(programs, "PATIENCE_SECONDS", 0.2)
    program("condor_history", "sleep 600")
    with pytest.raises(programs.CarbonplugError, match="did not answer"):
        programs.ask("condor_history")


@pytest.mark.parametrize(("keys", "status"), [(b"\r", 0), (b"x\r", 0), (b"n", 1), (b"\x03", 1), (b"\x04", 1)])
def test_keys_at_the_prompt(history, keys, status):
    with Terminal("--countdown", 600, *DRY) as terminal:
        terminal.watch(PROMPT)
        assert not Path("job.ad").exists()
        terminal.press(keys)
        assert terminal.watch() == status
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    assert Path("job.ad").exists() == (status == 0) and "Traceback" not in terminal.screen


def test_the_countdown_submits(history):
    with Terminal("--countdown", 2, *DRY) as terminal:
        assert terminal.watch() == 0
    assert re.search("in 2 s.*in 1 s.*2 job", terminal.screen, re.DOTALL)


@pytest.mark.parametrize("how", ["option", "variable", "pasted lines"])
def test_no_prompt(history, monkeypatch, how):
    if how == "variable":
        monkeypatch.setenv("CARBONPLUG_NO_PROMPT", "1")
    options, pasted = ["--no-prompt"] * (how == "option"), b"nano notes\n" * (how == "pasted lines")
    with Terminal(*options, *DRY, typed_ahead=pasted) as terminal:
        assert terminal.watch() == 0
        assert not pasted or os.read(terminal.device, 99) == pasted
    assert PROMPT not in terminal.screen and Path("job.ad").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be shown"), ("", "no earlier job"), (finished(RequestCpus=-4), "cannot be shown")],
    ids=["absent", "empty", "damaged"],
)
def test_the_job_is_submitted_whatever_the_history(history, program, content, message):
    program("condor_history", "exit 1")
    history.unlink()
    if content is not None:
        history.write_text(content)
    with Terminal(*DRY) as terminal:
        assert terminal.watch() == 0
    assert message in terminal.screen and Path("job.ad").exists()
