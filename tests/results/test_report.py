import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lxml import html

from carbonplug import InputError, simulate
from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
from carbonplug.results.report.gantt import coverage
from carbonplug.study.compare import compare
from tests.study.helpers import write_inputs
from tests.support import HOUR, cli, hosts, job, sleepy_type, workload

MARKUP = ["<script>", "</svg><img src=x onerror=alert(1)>", "$\\frac{$ & _x", "研究室\x00"]


@pytest.fixture(scope="module")
def stepped():
    """1 kW for the second and third of three hours, and else 100 W. The grid steps up after two."""
    platform, jobs = hosts(busy=1000), workload(job(2 * HOUR, at=HOUR, user="ann"))
    return simulate(platform, jobs, intensity={0: 100, 2 * HOUR: 300})


def test_the_figures_show_the_runs_numbers(stepped):
    intensity, power = (axes.lines[0] for axes in stepped.plot().axes)
    assert np.interp([0.5, 1.5, 2.5], *intensity.get_data()) == pytest.approx([100, 100, 300])
    assert np.interp([0.5, 1.5, 2.5], *power.get_data()) == pytest.approx([100, 1000, 1000])
    (carbon,) = stepped.plot("carbon").axes[0].lines
    assert np.interp([1, 2, 3], *carbon.get_data()) == pytest.approx([10, 110, 410])
    assert stepped.plot("users").axes[0].patches[0].get_width() == pytest.approx(400)
    assert stepped.timeline.jobs.grams_per_kwh == pytest.approx([200])
    assert stepped.timeline.mean_hosts("idle", np.array([0.0, 2 * HOUR, 3 * HOUR])) == pytest.approx([0.5, 0])
    assert stepped.plot("carbon", since="1h", until="90m").axes[0].get_xlim() == (60, 90)


def test_the_average_day_is_in_the_clusters_own_time_across_a_change_of_the_clocks():
    nine = [job(HOUR, at=hours * HOUR) for hours in (8.5, 31.5, 55.5)]
    dates = {"start": "2024-03-30 00:30", "timezone": "Europe/Berlin", "until": "3d"}
    (steps,) = simulate(hosts(), workload(*nine), **dates).plot("day").axes[1].patches
    assert steps.get_data().values == pytest.approx([100] * 9 + [200] + [100] * 14)


def test_the_image_of_many_jobs_holds_each_ones_exact_area():
    random = np.random.default_rng(1)
    across, up = np.sort(random.uniform(0, 7, (2, 30)), 0), np.sort(random.uniform(0, 5, (2, 30)), 0)
    across[1, 0], up[1, 0] = 7, 5
    weights = random.random(30)

    def overlap(edges, pixel):
        return (np.minimum(edges[1], pixel + 1) - np.maximum(edges[0], pixel)).clip(0)

    expected = [[(weights * overlap(across, x) * overlap(up, y)).sum() for x in range(7)] for y in range(5)]
    np.testing.assert_allclose(coverage(list(across), list(up), [weights], (5, 7))[0], expected, atol=1e-12)


@pytest.mark.parametrize(("name", "mark"), [("a.png", b"\x89PNG"), ("a.svg", b"<svg"), ("a.PDF", b"%PDF")])
def test_a_figure_saves_as_the_same_bytes_each_time(stepped, name, mark):
    stepped.plot("gantt", name)
    stepped.plot("gantt", f"again/{name}")
    assert mark in Path(name).read_bytes()[:400]
    assert Path(name).read_bytes() == Path("again", name).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "pie"}, 'no figure "pie"'),
        ({"kind": "projects"}, "no data for"),
        ({"path": "a.doc"}, "Choose png, svg, pdf"),
        ({"since": "9d"}, "nothing to draw"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(stepped, arguments, message):
    with pytest.raises(InputError, match=message):
        stepped.plot(**arguments)


@pytest.mark.parametrize(
    ("jobs", "more"),
    [([], {}), ([job(1, size=5)], {"intensity": 0}), ([job(0)], {}), ([job(99)], {"until": 0.5})],
    ids=["no job", "rejected", "no time", "cut short"],
)
def test_a_run_with_little_to_show_has_a_report(jobs, more):
    page = html.parse(simulate(hosts(), workload(*jobs), **more).report("report.html"))
    assert page.findtext(".//h1").startswith("Under easy")
    assert "nan" not in page.getroot().text_content().split()


def test_the_report_of_a_run_ends_with_a_command_that_repeats_it():
    more = {"intensity": INTENSITY, "forecast": "perfect", "until": "3d"}
    result = simulate(PLATFORM, WORKLOAD, "green-window", {"max_wait": "5h"}, **more)
    page = html.parse(result.report("report.html"))
    assert "no real scheduler knows the future" in page.findtext(".//p[@class='caveat']")
    words = shlex.split(page.findtext(".//section[@id='reproduce']/pre").replace("\\\n", ""))
    first = Path("report.html").rename("first.html")
    done = cli(*words[1:])
    assert repr(result) in done.stdout, done.stderr
    assert Path("report.html").read_bytes() == first.read_bytes()


def test_the_rest_of_the_footprint_has_a_table_of_its_own():
    write_inputs()
    more = '<prop id="pue" value="1.5"/><prop id="wue" value="2"/></host>'
    Path("platform.xml").write_text(Path("platform.xml").read_text().replace("</host>", more))
    page = html.parse(simulate("platform.xml", "jobs.json", intensity=300).report("report.html"))
    headings, cells = (page.xpath(f"//table[@id='footprint']//{path}/text()") for path in ("thead//th", "td"))
    assert dict(zip(headings[1:], cells, strict=True)) == {
        "Overhead CO2e (g)": "150.0",
        "Overhead energy (Wh)": "500.0",
        "Water on site (L)": "2.000",
    }


def test_a_plain_run_loads_nothing_of_the_report():
    program = (
        "import sys, carbonplug; carbonplug.simulate(*sys.argv[1:], intensity=1).save('out');"
        "assert not {'matplotlib', 'jinja2', 'carbonplug.results.report'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, PLATFORM, WORKLOAD], check=True)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("no chromium on PATH: on Debian, apt-get install chromium")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


def open_report(browser, path):
    """Checks that it loads cleanly, fetches nothing and draws every chart."""
    from matplotlib.image import imread

    page, trouble, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.resolve().as_uri())
    charts = page.locator("section:has(svg)").evaluate_all("all => all.map(each => each.id)")
    for chart in charts:
        page.locator(f"#{chart} svg").screenshot(path="chart.png")
        coloured = np.ptp(imread("chart.png")[..., :3], axis=2) > 0.3
        assert coloured.sum() > 50, chart  # axes and text are grey
    assert trouble == []
    assert [url for url in requests if not url.startswith("data:")] == [path.resolve().as_uri()]
    return page, charts


def test_in_a_browser_the_charts_are_drawn_and_markup_in_names_stays_text(browser):
    jobs = workload(*(job(15 * HOUR, user=text, project=text) for text in MARKUP))
    for each, text in zip(jobs.jobs, MARKUP, strict=True):
        each.id = text
    field = {MARKUP[1]: "easy", MARKUP[0]: "easy+shutdown"}
    comparison = compare(hosts(1, sleepy_type()), jobs, field, until="4d", title=MARKUP[0])
    page, charts = open_report(browser, comparison.report("report.html"))
    assert charts == ["tradeoff", "power", "day", "carbon", "gantt", "hosts", "users", "projects"]
    assert page.locator("script, img").count() == 0
    assert page.inner_text("h1").startswith("<script> emits ")
    assert set(MARKUP[:3]) <= set(page.locator("#jobs td").all_inner_texts())
    assert "<script>" in page.locator("#gantt svg text").all_text_contents()
    assert MARKUP[2] in page.locator("#users svg text").all_text_contents()


def test_in_a_browser_many_jobs_over_a_long_time_are_an_image_with_a_week_up_close(browser):
    jobs = workload(*(job(3000, at=700 * number) for number in range(5000)))
    result = simulate(hosts(8), jobs, intensity={0: 100, 1e6: 400})
    page, charts = open_report(browser, result.report("report.html"))
    assert "week" in charts
    assert page.locator("#gantt svg path").count() < 100
    assert Path("report.html").stat().st_size < 1e6


def test_the_date_under_a_figure_follows_daylight_saving():
    result = simulate(hosts(), workload(job(72 * HOUR)), start="2024-03-30", timezone="Europe/Berlin")
    assert result.plot("hosts", since="47.5h").axes[0].get_xlabel().startswith("From 01 Apr 2024")
