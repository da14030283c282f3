from pathlib import Path

import pytest

from tests.condor import pool


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    with pool.web_service(monkeypatch, tmp_path) as running:
        yield running


@pytest.fixture(autouse=True)
def condor_config(monkeypatch, tmp_path):
    return pool.configure(monkeypatch, tmp_path)


@pytest.fixture
def htcondor(condor_config):
    return pytest.importorskip("htcondor2", reason="the htcondor package is not installed")


@pytest.fixture
def classad(htcondor):
    return pytest.importorskip("classad2")


@pytest.fixture
def history(tmp_path):
    """For the real client programs: job.sub in the working folder, and three earlier runs of it."""
    pool.need_programs()
    Path("job.sub").write_text(pool.SUBMIT_FILE)
    runs = [(1024, 1.0), (2560, 1.5), (2048, 1.2)]
    path = tmp_path / "history"
    path.write_text(
        "".join(pool.finished(n, megabytes=mb, cores=cores) for n, (mb, cores) in enumerate(runs))
    )
    return path
