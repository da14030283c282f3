import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data. Tests that need it skip without it."""
    folder = Path(os.environ.get("CARBONPLUG_DATA", Path(__file__).parents[2] / "shared")).resolve()
    if not (folder / "data").is_dir():
        pytest.skip(f"no outside data in {folder}: set CARBONPLUG_DATA")
    return folder


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path_factory, monkeypatch):
    """Some schedulers write files where they run."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
