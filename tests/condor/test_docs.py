import re
import shlex
import time
from pathlib import Path
from zoneinfo import ZoneInfo

from carbonplug.condor.feed import Feed
from carbonplug.condor.forecast import forecast
from carbonplug.condor.status import status
from tests.condor.pool import Terminal, reply
from tests.docs import examples
from tests.support import cli

NOW = 1717236000


def blocks(language):
    return examples("docs/htcondor.md", language)


def test_the_signal_and_the_forecast_are_as_shown(service):
    service.body = reply(NOW, [1] * 48 + [0] * 32 + [2] * 40 + [1] * 24)
    feed = Feed(url=service.url)
    assert [status(feed, NOW).classad(), forecast(feed, 1, ZoneInfo("Europe/Berlin"), NOW) + "\n"] == blocks(
        "text"
    )[:2]


def test_the_commands_run(service):
    service.body = reply(time.time(), [1] * 300)
    for block in blocks("sh")[:3]:
        done = cli(*shlex.split(re.split("[>\n]", block)[0])[1:])
        assert (done.returncode, done.stderr) == (0, "")


def test_the_prompt_is_as_shown(history):
    with Terminal(*shlex.split(blocks("sh")[3])[3:], "-dry-run", "job.ad") as terminal:
        terminal.watch("n cancels.")
    assert terminal.screen.replace("\r", "").startswith(blocks("text")[2].strip())


def test_the_python_example_runs(service, history, capsys):
    service.body = reply(time.time(), [1] * 300)
    exec(blocks("python")[0], {})
    assert capsys.readouterr().out.startswith("YELLOW Energy traffic light")
    assert "CarbonplugMaxWait=43200" in Path("job.ad").read_text()
