import gzip
import json
import shutil
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from carbonplug import CarbonplugError, InputError
from carbonplug.condor.feed import Feed, service_url
from carbonplug.condor.forecast import forecast, post
from carbonplug.condor.status import status
from tests.condor.pool import reply
from tests.support import HOUR, cli

NOW = 1717236000
RED_DAY = reply(NOW, [0] * 96)
BERLIN = ZoneInfo("Europe/Berlin")
FAULTS = {
    "timeout": ({"fault": "silence"}, "did not answer within 1 s"),
    "trickle": ({"fault": "trickle"}, "did not answer within 1 s"),
    "error status": ({"status": 503}, "status 503"),
    "connection cut": ({"fault": "cut"}, "truncated"),
    "truncated": ({"body": RED_DAY[:-9]}, "truncated"),
    "web page": ({"body": b"<html>Maintenance</html>"}, "is not a reply"),
    "not UTF-8": ({"body": b'{"\xff": 1, "signal": ["\xff"]}'}, "is not a reply"),
    "all null": ({"body": reply(NOW, [None] * 96)}, "holds no signal"),
    "null now": ({"body": reply(NOW, [0, *[None] * 20, 0])}, "no light for the present"),
    "yesterday": ({"body": reply(NOW - 24 * HOUR, [0] * 96)}, "no light for the present"),
    "unknown signal": ({"body": reply(NOW, [-5] * 96)}, "is not a reply"),
    "huge": ({"body": b" " * (5 << 20)}, "more than 4 MiB"),
}


@pytest.fixture
def feed(service, tmp_path):
    service.body = RED_DAY
    return Feed(url=f"{service.url}/signal", cache=tmp_path / "cache.json")


def test_the_service_is_asked_every_two_hours(service, feed):
    service.body = reply(NOW, [0, 1, 2] * 9)
    assert [status(feed, NOW + 900 * step).light for step in range(8)] == [0, 1, 2, 0, 1, 2, 0, 1]
    assert len(service.requests) == 1
    service.body = RED_DAY
    assert status(feed, NOW + 2 * HOUR) == (0, NOW + 2 * HOUR + 1800, False, "")


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_holds_no_job_and_spares_the_cache(service, feed, fault, cached):
    if cached:
        assert status(feed, NOW).light == 0
        before = feed.cache.read_bytes()
    changes, cause = FAULTS[fault]
    vars(service).update(changes)
    light, _, stale, problem = status(feed._replace(timeout_seconds=1), NOW + 3 * HOUR)
    assert (light, stale) == (2, True)
    assert "stale" in problem and cause in problem
    if cached:
        assert feed.cache.read_bytes() == before


def test_grid_congestion_is_red_and_not_below_it(service, feed):
    service.body = reply(NOW, [-1])
    assert status(feed, NOW) == (0, NOW + 900, False, "")


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda data: data[:99],
        lambda _: b"\xff\0" * 9,
        lambda _: b"[" * 9999,
        lambda _: RED_DAY,
        lambda data: data.replace(b'"format":1', b'"format":2'),
        lambda data: data.replace(b'signal":', b'x":'),
    ],
)
def test_a_damaged_cache_holds_no_job_and_is_replaced(service, feed, damage):
    status(feed, NOW)
    good = feed.cache.read_bytes()
    feed.cache.write_bytes(damage(good))
    service.status = 500
    assert status(feed, NOW)[:3] == (2, NOW, True)
    service.status = 200
    assert status(feed, NOW).light == 0
    assert feed.cache.read_bytes() == good


def test_a_stored_cache_of_version_1_is_read(tmp_path):
    cache = shutil.copy(Path(__file__).with_name("stored") / "signal-v1.json", tmp_path)
    assert status(Feed(url="http://127.0.0.1:1/signal", cache=cache), NOW + 60) == (1, NOW + 1800, False, "")


def test_a_cache_from_the_future_or_for_another_country_is_not_used(service, feed):
    status(feed, NOW + HOUR)
    status(feed, NOW)
    status(feed._replace(country="FR"), NOW)
    assert [path for _, path, _, _ in service.requests] == ["/signal", "/signal", "/signal?country=fr"]


def test_a_cache_that_cannot_be_written_still_gives_the_light(feed):
    Path("plain").touch()
    light, _, stale, problem = status(feed._replace(cache="plain/cache.json"), NOW)
    assert (light, stale) == (0, False) and "cannot be written" in problem


def test_the_default_address(monkeypatch):
    monkeypatch.delenv("CARBONPLUG_SIGNAL_URL")
    assert service_url() == "https://api.energy-charts.info/signal?country=de"
    with pytest.raises(InputError, match="such as de"):
        service_url("de&x=1")


def test_a_file_stands_in_for_the_service(service):
    Path("saved.json.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + reply(NOW, [1])))
    assert status(Feed(file="saved.json.gz"), NOW).light == 1
    assert status(Feed(file="saved.json.gz"), NOW + 900).stale
    assert "cannot be read" in status(Feed(file="absent.json"), NOW).problem
    assert not service.requests


@pytest.mark.parametrize(("code", "light", "stale"), [(200, 0, False), (500, 2, True)])
def test_the_command_prints_an_ad_and_succeeds(service, classad, code, light, stale):
    service.status, service.body = code, reply(time.time(), [0] * 8)
    done = cli("condor", "signal")
    text, _, end = done.stdout.rpartition("- ")
    ad = classad.parseOne(text)
    assert (done.returncode, end) == (0, "update:true\n")
    assert (ad["CarbonplugGridLight"], ad["CarbonplugGridStale"], "stale" in done.stderr) == (
        light,
        stale,
        stale,
    )


def test_the_forecast_of_a_day_of_25_hours(service, feed):
    midnight = datetime(2024, 10, 27, tzinfo=BERLIN).timestamp()
    service.body = reply(midnight, [0, -1] * 10 + [None] * 4 + [2] * 76, substitute=True)
    assert forecast(feed, 1, BERLIN, midnight - HOUR).splitlines()[:5] == [
        "Energy traffic light for Sunday, 2024-10-27 (CEST)",
        "00:00-04:00  red     30 % renewable",
        "04:00-05:00  no data",
        "05:00-24:00  green   80 % renewable",
        "The service lacked data, and estimated this from earlier days.",
    ]


def test_the_forecast_looks_past_a_cache_without_tomorrow_and_says_when_it_is_old(service, feed):
    service.body = reply(NOW, [0] * 8)
    with pytest.raises(CarbonplugError, match="no forecast for 2024-06-02"):
        forecast(feed, 1, BERLIN, NOW)
    service.body = reply(NOW, [1] * 200)
    assert "00:00-24:00  yellow" in forecast(feed, 1, BERLIN, NOW)
    service.status = 500
    assert "This forecast is stale" in forecast(feed, 1, BERLIN, NOW + 3 * HOUR)


@pytest.mark.parametrize("how", [["--post"], ["--webhook-file", "hook"]])
def test_the_forecast_is_posted(service, monkeypatch, how):
    service.body = reply(time.time(), [2] * 300)
    Path("hook").write_text(f"{service.url}/hooks/SECRET\n")
    monkeypatch.setenv("CARBONPLUG_WEBHOOK", f"{service.url}/hooks/SECRET")
    assert cli("condor", "signal", "--forecast").returncode == 0 and len(service.requests) == 1
    done = cli("condor", "signal", *how)
    *request, body = service.requests[1]
    assert request == ["POST", "/hooks/SECRET", "application/json"]
    assert json.loads(body) == {"text": done.stdout.strip()}
    assert "00:00-24:00  green" in done.stdout and "SECRET" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("{}/SECRET", 403),
        ("{}/SECRET", 302),
        ("{}/SE CRET SECRET", 200),
        ("{}/SECRETé", 200),
        ("SECRET", 200),
    ],
)
def test_a_failed_post_is_an_error_that_keeps_the_secret(service, url, code):
    service.status = code
    with pytest.raises(CarbonplugError, match="the webhook") as caught:
        post("hello", url.format(service.url))
    assert "SECRET" not in str(caught.value) and caught.value.__context__ is None
    assert all(method == "POST" for method, *_ in service.requests)


def test_an_address_given_as_the_file_is_not_repeated(service):
    done = cli("condor", "signal", "--webhook-file", f"{service.url}/SECRET")
    assert done.returncode == 2 and "SECRET" not in done.stderr
