import json
import math
from datetime import UTC, datetime

import pytest

from carbonplug.errors import InputError
from carbonplug.formats.grid.grids import load_grids
from carbonplug.formats.grid.intensity import read_intensity
from carbonplug.formats.platform.reader import read_platform
from tests.support import ROOT

NOON = datetime(2024, 6, 15, 12, tzinfo=UTC).timestamp()
REGIONS = "Regional forecast\nDatetime (UTC), North, South\n2024-06-15T12:00Z,1,100\n2024-06-15T13:00Z,2,300"


@pytest.fixture
def read(tmp_path):
    def read(*texts, choice="", timezone=None):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.csv").write_text(text if isinstance(text, str) else json.dumps(text))
        return read_intensity(*(f"{tmp_path}/{n}.csv{choice}" for n in range(len(texts))), timezone=timezone)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0,100\n3600,300",
        "0 100\n3600 300",
        "3600;300,0\n0;100,0",
        "t,g\n0,100\n3600,300",
        "time (h),intensity (kg CO2/kWh)\n0,0.1\n1,0.3",
        "time,intensity\nh,kg/kWh\n0,0.1\n1,0.3",
        "hour,intensity,demand_w\n0,100,45000000\n1,300,46000000",
        ",time,grid\n0,0,100\n1,3600,300",
        "host_id,timestamp,carbon_intensity\nn0,0,100\nn0,3600,300",
    ],
)
def test_simulated_seconds_hold_for_ever(read, text):
    series = read(text)
    assert (series.times.tolist(), series.grams_per_kwh.tolist()) == ([0, 3600], [100, 300])
    assert series.end == math.inf


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("2024-06-15 08:00,100\n2024-06-15 09:00,300", ""),
        ("2024-06-15,08:00,100\n2024-06-15,09:00,300", ""),
        ("date,start,end,actual\n2024-06-15,12:00,13:00,100\n2024-06-15,13:00,14:00,300", ""),
        (
            "Date\tHeures\tGaz\tTaux de Co2\n2024-06-15\t14:00\t7\t100\t\n2024-06-15\t15:00\t7\t300\t\nAvis.",
            "",
        ),
        (
            "Datetime (UTC),Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life cycle)\n"
            "2024-06-15 12:00:00,1,100\n2024-06-15 13:00:00,2,300",
            "",
        ),
        (
            "Datetime (UTC),Forecast Carbon Intensity (gCO2/kWh),Actual Carbon Intensity (gCO2/kWh)\n"
            "2024-06-15T12:00Z,100,1\n2024-06-15T13:00Z,300,2",
            "#forecast",
        ),
        (REGIONS, "#south"),
        (
            "Local Date,Local Time,Date (UTC),Time (UTC),value\n"
            "2024-06-16,02:00,2024-06-15,12:00,100\n2024-06-16,03:00,2024-06-15,13:00,300",
            "",
        ),
        ("date,year,month,day,hour,ci\n2024-06-15,2024,6,5,8,100\n2024-06-15,2024,6,5,9,300", ""),
        ("date,time,ci,recorded_utc\n2024-06-15,08:00,100,2024-07-01\n2024-06-15,09:00,300,2024-07-02", ""),
        ("time,tz,value\n2024-06-15 12:00,Z,100\n2024-06-15 15:00,CEST,300", ""),
        ("zone,time,tz,value\nA,2024-06-15T14,+02,100\nB,2024-06-15T12,?,1\nA,2024-06-15T15,+02,300", "#A"),
        ("time,value,created_utc\n2024-06-15T12Z,100,2024-06-01T01\n2024-06-15T13Z,300,2024-06-01T02", ""),
        ("Start - End,value\n2024-06-15 08:00 - 09:00,100\n2024-06-15 09:00 - 10:00,300", ""),
        ("Datum;von;bis;CO2\n15.06.2024;08:00;09:00;100\n15.06.2024;09:00;10:00;300", ""),
        ("Time (UTC +1),value\n2024-06-15 13:00,100\n2024-06-15 14:00,300", ""),
        ("June 2024 (times in UTC)\ntime,value\n2024-06-15 12:00,100\n2024-06-15 13:00,300", ""),
        ("Time (Europe/Berlin),intensity\n15.06.2024 14:00,100\n15.06.2024 15:00,300", ""),
        ("Time (EDT),intensity\n2024-06-15 08:00,100\n2024-06-15 09:00,300", ""),
        ("TimeUTC,intensity\n2024-06-15 12:00,100\n2024-06-15 13:00,300", ""),
        (
            "HourDK,HourUTC,CO2\n2024-06-15T14,2024-06-15T12,100\n2024-06-15T15,2024-06-15T13,300",
            "",
        ),
        (
            "Local time,UTC time,ci\n2024-06-15T05,2024-06-15T12,100\n2024-06-15T06,2024-06-15T13,300",
            "",
        ),
        ("time,timezone,intensity\n2024-06-15 12:00,UTC,100\n2024-06-15 13:00,UTC,300", ""),
        ("All times in UTC\ntime,intensity\n2024-06-15 12:00,100\n2024-06-15 13:00,300", ""),
        ("Export time: 2024-07-01 UTC\ntime,intensity\n2024-06-15 08:00,100\n2024-06-15 09:00,300", ""),
        ("UTC Time at End of Hour,CO2 intensity\n6/15/2024 1:00 PM,100\n6/15/2024 2:00 PM,300", ""),
        ("date,hour ending,intensity\n2024-06-15,9,100\n2024-06-15,10,300", ""),
        ("end,start,value\n2024-06-15T13Z,2024-06-15T12Z,100\n2024-06-15T14Z,2024-06-15T13Z,300", ""),
        ("year,month,day,hour,carbon_intensity\n2024,6,15,8,100\n2024.0,6.0,15,9,300", ""),
        ("MTU (CET/CEST),CO2\n15.06.2024 14:00 - 15.06.2024 15:00,100\n15.06.2024 15:00 - 16:00,300", ""),
        ("zone,time,value\nGB,2024-06-15T12Z,100\ngb,2024-06-15T13Z,300", ""),
        ("zone,time,value\nA,2024-06-15T12Z,100\nB,2024-06-15T12Z,1\nA,2024-06-15T13Z,300", "#A"),
        ({"unix_seconds": [NOON, NOON + 3600, NOON + 7200], "co2eq": [100, 300, None]}, ""),
        ({"unix_seconds": [NOON, NOON + 3600], "co2eq": [1, 2], "co2eq_forecast": [100, 300]}, "#forecast"),
        (
            {
                "data": [
                    {"from": "2024-06-15T12:00Z", "intensity": {"forecast": 1, "actual": 100}},
                    {"from": "2024-06-15T13:00Z", "intensity": {"forecast": 2, "actual": 300}},
                    {"from": "2024-06-15T14:00Z", "intensity": {"forecast": 3, "actual": None}},
                ]
            },
            "",
        ),
    ],
)
def test_each_export_gives_the_same_two_hours_to_a_cluster_in_new_york(read, text, choice):
    series = read(text, choice=choice, timezone="America/New_York")
    assert (series.times.tolist(), series.grams_per_kwh.tolist()) == ([NOON, NOON + 3600], [100, 300])
    assert series.end == NOON + 7200


@pytest.mark.parametrize(
    "title",
    [
        "# Emission factors: coal 0.82 kg/kWh",
        "Annual mean 2023: 0.38 kg/kWh",
        "# Converted from lbs/MWh to g/kWh",
        "# Values in lbs/MWh, multiplied by 0.4536",
        "# Export time: 3 July 2024 09:12 UTC",
        "Zone: WEST",
        "# Times are local, not UTC",
        "# Time zone: (UTC+01:00) Amsterdam, Berlin",
        "# Times from example.org/Europe/Germany",
    ],
)
def test_a_title_that_only_mentions_a_unit_or_a_zone_changes_nothing(read, title):
    series = read(f"{title}\ntime,value\n2024-06-15 08:00,100", timezone="America/New_York")
    assert (series.times.tolist(), series.grams_per_kwh.tolist()) == ([NOON], [100])


def test_a_days_last_reading_may_end_at_midnight_under_its_own_date(read):
    series = read("date,end,value\n2024-06-15,23:00,1\n2024-06-15,00:00,2\n2024-06-16,01:00,3")
    assert ((series.times - NOON) / 3600).tolist() == [10, 11, 12]


def test_hours_from_1_to_24_are_the_ends_of_their_readings(read):
    series = read("date,hour,intensity\n" + "\n".join(f"2024-06-15,{hour},{hour}" for hour in range(1, 25)))
    assert (series.times[0], series.end) == (NOON - 12 * 3600, NOON + 12 * 3600)


def test_a_reading_that_ends_after_a_hole_does_not_fill_it(read):
    series = read("end,value\n" + "\n".join(f"2024-06-15 {hour}:00,7" for hour in (13, 14, 15, 20)))
    assert (series.times - NOON).tolist() == [0, 3600, 7200, 7 * 3600]


@pytest.mark.parametrize(
    ("text", "grams"),
    [
        ("time,value,unit\n0,0.25,kg/kWh", 250),
        ("Carbon intensity in kg/kWh\ntime,value\n0,0.25", 250),
        ("Converted from kg/kWh\ntime,intensity (g/kWh)\n0,250", 250),
        ("# unit: lbs/MWh\ntime,moer\n0,1000", 453.59237),
        ("time,intensityKgCO2PerKWh\n0,0.25", 250),
        ("time,Intensity (pounds of CO2 per megawatt-hour)\n0,1000", 453.59237),
        ("time,intensity (gCO2/MJ)\n0,100", 360),
        ("time,intensity (g/kWh)\n2024-06-15,0.25", 0.25),
    ],
)
def test_the_unit_is_taken_from_wherever_the_table_states_it(read, text, grams):
    assert read(text).grams_per_kwh == pytest.approx([grams])


def test_watttime_pounds_become_grams(read):
    data = [{"point_time": "2024-06-15T12:00:00+00:00", "value": 1000}]
    series = read({"data": data, "meta": {"units": "lbs_co2_per_mwh"}})
    assert series.grams_per_kwh == pytest.approx([453.59237])
    assert series.end == NOON + 300


def test_files_join_in_any_order_and_may_overlap(read):
    assert read("20,3\n30,4", "0,1\n10,2\n20,3").grams_per_kwh.tolist() == [1, 2, 3, 4]


def test_blank_and_absent_readings_are_holes_but_a_change_of_step_is_not(read):
    values = {0: 1, 1: 1, 2: "", 3: 1, 4: 1, 5: 1, 6: 1, 9: 1, 10: 1, 12: 1, 14: 1}
    series = read("\n".join(f"{NOON + 3600 * hour},{value}" for hour, value in values.items()))
    assert series.shifted(NOON).holes == ((2 * 3600, 3 * 3600), (7 * 3600, 9 * 3600))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["0,100\n10,-5"], '0.csv:2: carbon_intensity is "-5"'),
        (["0,100\n10,NaN"], '0.csv:2: carbon_intensity is "NaN"'),
        (["0,1e999\n10,5"], '0.csv:1: carbon_intensity is "1e999"'),
        (["0,high\n10,5\n20,6"], '0.csv:1: carbon_intensity is "high"'),
        (["time,value\n0,\n10,"], "holds no value"),
        (["0,1\n10,2", "10,3\n20,4"], "1.csv:1: gives 3 g/kWh for second 10"),
        (["0,1\n10,2", "2024-01-01,3"], "counts simulated seconds"),
        (["time,zone id,value\n0,DE,1", "time,zone id,value\n9,FR,1"], "1.csv: is for FR, but"),
        ([REGIONS], '0.csv#North", from: North, South.'),
        (["time,intensity\n2024-06-15,0.25\n2024-06-16,0.4"], "as if in kg/kWh"),
        (["time,CO2 emissions (t)\n0,50"], "not per kWh"),
        (["time,MOER\n0,900"], "lbs/MWh, kg/kWh or g/kWh"),
        (["time,value,unit\n0,50,MW"], "is in MW"),
        (["time,value,unit\n0,50,g/kWh\n1,1,kg/kWh"], "is in g/kWh and kg/kWh"),
        (["Time (PST),value\n2024-06-15 12:00,50"], "PST, which does not name one time zone"),
        (["time,tz,value\n2024-06-15 12:00,Eastern,5"], "Eastern, which does not name one time zone"),
        (["time,value\n0,5\nvalue,time\n6,1"], "0.csv:3: is a second header"),
        (["time,value\n15.06.2024 - 12:00,5"], "which is not a date"),
        (["time,Renewable share (%)\n0,50"], "holds no CO2 intensity"),
        ([{"unix_seconds": [NOON], "share": [50], "signal": [1]}], "holds no CO2 intensity"),
        ([{"data": [{"point_time": NOON, "value": 9}], "meta": {"units": "percentile"}}], "are percentile"),
        ([{"unix_seconds": [NOON], "co2eq": [1, 2]}], "differ in length"),
        (['{"data": ['], "is not valid JSON"),
    ],
)
def test_refusals(read, texts, message):
    with pytest.raises(InputError) as error:
        read(*texts)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("pattern", "rows", "mean"),
    [
        ("electricitymaps/DE-LU_2023*", 8760, 367.0),
        ("electricitymaps/DE-LU_2024*", 8784, 332.1),
        ("electricitymaps/GB_*", 8760 + 8784, (187.5 + 162.7) / 2),
        ("electricitymaps/BR-SP*", 8784, 103.3),
        ("electricitymaps/US-CAL*", 8784, 226.5),
        ("neso/*", 17520, 125.1),
        ("lets-wait-awhile/fr*", 18574, None),
        ("lets-wait-awhile/gb*", 21980, None),
        ("rte/eco2mix-national*", 2976, None),
        ("rte/*.xls.gz", 2496 - 152, None),
        ("watttime/*", 8928, None),
    ],
)
def test_real_exports_have_their_known_size_and_mean(shared, pattern, rows, mean):
    series = read_intensity(*(shared / "data/clusters/intensity").glob(pattern))
    assert len(series.times) == rows
    assert mean is None or series.grams_per_kwh.mean() == pytest.approx(mean, abs=0.1)


def test_every_real_file_loads_or_says_why_not(shared):
    refused = {}
    for path in shared.glob("data/*/*intensity/*/*"):
        try:
            assert read_intensity(path).dated
        except InputError as error:
            refused[path.name] = str(error).split(": ")[1].split(".")[0]
    assert refused == {
        "de_power_2023-07.json.gz": "holds no CO2 intensity",
        "realtime_emissions_response.json": "holds no CO2 intensity",
        "regional-2025-01-30.csv": "holds several series",
    }


def test_a_region_of_the_real_neso_export_equals_its_ichnos_copy(shared):
    folder = shared / "data/workflows/carbon-intensity"
    region = read_intensity(f"{folder}/neso/regional-2025-01-30.csv#South Scotland")
    copy = read_intensity(folder / "ichnos-format/south-scotland-300125-110225.csv")
    assert region.times.tolist() == copy.times.tolist()
    assert region.grams_per_kwh.tolist() == copy.grams_per_kwh.tolist()


def test_actual_values_do_not_stand_in_for_a_forecast_that_starts_blank(read):
    rows = "".join(f"{second},100,\n" for second in range(600))
    assert read(f"time,actual,forecast\n{rows}600,100,7", choice="#forecast").grams_per_kwh.tolist() == [7]
    with pytest.raises(InputError, match="holds no value"):
        read(f"time,actual,forecast\n{rows}", choice="#forecast")


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("time,actual,forecast\n0,100,7", ""),
        ("time,Actual,Predicted (g/kWh)\n0,100,7", ""),
        ("time,zone,actual,forecast\n0,A,100,7\n0,B,200,8", "#A"),
        ("time,actual,forecast\n0,7,100", "#actual"),
        ("time,intensity,load forecast (MW),predicted wind,forecast source\n0,7,100,100,model", ""),
        ('{"data": [{"from": 0, "shortname": "A", "intensity": {"actual": 100, "forecast": 7}}]}', "#A"),
        ('{"unix_seconds": [0], "co2eq": [100], "co2eq_forecast": [7]}', ""),
        ('{"zone": "DE", "datetime": 0, "carbonIntensity": 7}', ""),
    ],
)
def test_a_forecast_does_not_give_away_the_actual_values(tmp_path, text, choice):
    (tmp_path / "f").write_text(text)
    grids = load_grids(
        read_platform(ROOT / "platforms/cluster32.xml"), [], f"{tmp_path}/f{choice}", forecast=True
    )
    assert grids.of(0).grams_per_kwh.tolist() == [7]
