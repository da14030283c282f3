"""Synthetic replies, in the shapes that NESO's API definitions and the other services' own clients show."""

import json
from datetime import UTC, datetime

import pytest

from carbonplug.errors import InputError
from carbonplug.formats.grid.intensity import read_intensity

NOON = datetime(2024, 6, 15, 12, tzinfo=UTC).timestamp()
SLOTS = [{"from": "2024-06-15T12:00Z", "to": "2024-06-15T12:30Z"}]
SLOTS += [{"from": "2024-06-15T12:30Z", "to": "2024-06-15T13:00Z"}]
MIX = [{"fuel": "gas", "perc": 43.6}, {"fuel": "wind", "perc": 56.4}]


@pytest.fixture
def read(tmp_path):
    def read(reply, choice=""):
        (tmp_path / "r.json").write_text(reply if isinstance(reply, str) else json.dumps(reply))
        series = read_intensity(f"{tmp_path}/r.json{choice}", timezone="Asia/Tokyo")
        return (series.times - NOON).tolist(), series.grams_per_kwh.tolist(), series.end - NOON

    return read


def region(name):
    return {"regionid": len(name), "dnoregion": f"Grid of {name}", "shortname": name}


def estimate(grams):
    return {"intensity": {"forecast": grams, "index": "low"}, "generationmix": MIX}


def hour(number, grams, **more):
    return {"carbonIntensity": grams, "datetime": f"2024-06-15T{number}:00:00.000Z", **more}


def measured(number, grams, kind="lifecycle"):
    return hour(number, grams, zone="DE", updatedAt="2025-01-16T17:04:54.622Z", emissionFactorType=kind)


def point(minute, value):
    return {"point_time": f"2024-06-15T12:{minute:02}:00+00:00", "value": value}


ONE_REGION = region("England") | {"data": [SLOTS[0] | estimate(0), SLOTS[1] | estimate(300)]}
ALL_REGIONS = {
    "data": [
        slot | {"regions": [region("South England") | estimate(7), region("England") | estimate(grams)]}
        for slot, grams in zip(SLOTS, (0, 300), strict=True)
    ]
}


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        (ALL_REGIONS, "#england"),
        ({"data": [ONE_REGION]}, ""),
        ({"data": ONE_REGION | {"postcode": "RG10"}}, ""),
        ({"data": ONE_REGION}, "#England"),
        ({"data": ONE_REGION}, "#forecast"),
    ],
)
def test_a_region_of_neso(read, reply, choice):
    assert read(reply, choice) == ([0, 1800], [0, 300], 3600)


@pytest.mark.parametrize(
    "reply",
    [
        {"zone": "DE", "history": [measured(12, 100), measured(13, 300), measured(14, None)]},
        {"zone": "DE", "data": [measured(12, 100), measured(13, 300)], "temporalGranularity": "hourly"},
        {"zone": "DE", "forecast": [hour(12, 100), hour(13, 300)], "updatedAt": "2024-06-15T11:50:00.000Z"},
        [measured(13, 300), measured(12, 100) | {"zone": "de"}],
    ],
    ids=["history", "past-range", "forecast", "a list of latest"],
)
def test_electricity_maps(read, reply):
    assert read(reply) == ([0, 3600], [100, 300], 7200)


def test_of_watttimes_overlapping_forecasts_the_latest_counts(read):
    issues = [
        {"generated_at": "2024-06-15T12:05:00+00:00", "forecast": [point(5, 2000), point(10, 3000)]},
        {"generated_at": "2024-06-15T12:00:00+00:00", "forecast": [point(0, 1000), point(5, 9)]},
    ]
    times, grams, end = read({"data": issues, "meta": {"region": "X", "units": "lbs_co2_per_mwh"}})
    assert (times, end) == ([0, 300, 600], 900)
    assert grams == pytest.approx([453.59237, 907.18474, 1360.77711])


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (ALL_REGIONS, "from: South England, England"),
        ({"data": [SLOTS[0] | {"generationmix": MIX}]}, "holds no CO2 intensity"),
        ({"data": [{"datetime": "2024-06-15T12:00Z", "value": 50, "unit": "%"}]}, "holds no CO2 intensity"),
        ({"error": {"code": "400 Bad Request", "message": "Too long"}}, "service's error .*Too long"),
        ([measured(12, 1), {"error": "Unauthorized"}, measured(14, 1)], "service's error Unauthorized"),
        ([measured(12, 75), measured(13, 20, "direct")], "emissionFactorType is direct and lifecycle"),
        (
            [
                {"data": [point(0, 900)], "meta": {"units": "lbs_co2_per_mwh"}},
                {"data": [point(5, 40)], "meta": {"units": "percentile"}},
            ],
            "units is lbs_co2_per_mwh and percentile",
        ),
        (f"// from the API\n{json.dumps(ALL_REGIONS)}", r"r\.json:1: .*JSON has no comments"),
        ("[" * 40 + "]" * 40, "nested more than 32 deep"),
    ],
    ids=range(9),
)
def test_refusals(read, reply, message):
    with pytest.raises(InputError, match=message):
        read(reply)
