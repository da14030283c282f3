"""The paper's box plots, and a page that holds them beside the errors."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from carbonplug.model.units import JOULES_PER_KWH
from carbonplug.results.report.canvas import INK, MUTED, Chart, legend, plain_numbers, short, styled
from carbonplug.study.calibration.runs import Measurements

_MOST_GROUPS = 24
_BLUE = "#0072b2"
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Simulation against CodeCarbon</title>
<style>
body {{ max-width: 1000px; margin: auto; padding: 24px; font: 16px/1.5 system-ui, sans-serif; color: {ink}; }}
pre {{ padding: 14px 16px; background: #f5f7fa; overflow-x: auto; }}
.note {{ padding: 8px 14px; background: #fff6e0; border-left: 4px solid #e69f00; overflow-wrap: anywhere; }}
svg {{ width: 100%; height: auto; }}
</style>
</head>
<body>
<h1>Simulation against CodeCarbon</h1>
{notes}
<pre>{table}</pre>
<p>A simulation gives one value for all the runs of a job, so the job's R2 is 0 at best.
Power MAPE is the error in energy when each run's own duration is given.</p>
{svg}
</body>
</html>
"""


def box_plots(runs: Measurements, simulated: Mapping[str, tuple[float, float, float]]) -> Chart:
    """`simulated` holds each group's seconds, joules and grams. The groups with most runs are drawn."""
    names = sorted(sorted(runs.groups, key=lambda name: -len(runs.groups[name]))[:_MOST_GROUPS])
    places = np.arange(len(names))
    panels = (f"Energy, {runs.energy} (kWh)", 1, JOULES_PER_KWH), ("Carbon (g CO₂e)", 2, 1.0)
    with styled():
        chart = Chart(7.0)
        for axes, (title, field, unit) in zip(chart.panels(2), panels, strict=True):
            recorded = [
                [(run.seconds, run.joules, run.grams)[field] / unit for run in runs.groups[n]] for n in names
            ]
            modelled = np.array([simulated[name][field] / unit for name in names])
            boxes = axes.boxplot(
                recorded,
                positions=places - 0.17,
                widths=0.3,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": "#cbd2d9", "edgecolor": MUTED},
                medianprops={"color": INK},
                flierprops={"markersize": 4},
            )
            lines = axes.hlines(modelled, places + 0.02, places + 0.32, _BLUE, linewidth=2.5)
            if min(modelled.min(), *map(min, recorded)) > 0:
                axes.set_yscale("log")
                low, high = axes.get_ylim()
                axes.yaxis.set_major_formatter(plain_numbers())
                if high < 20 * low:
                    axes.yaxis.set_minor_formatter(plain_numbers())
            axes.set_title(title)
            axes.set_xlim(-0.6, len(names) - 0.4)
        angle, side = (40, "right") if len(names) > 5 else (0, "center")
        axes.set_xticks(places, [short(name, 24) for name in names], rotation=angle, ha=side)
        if len(names) < len(runs.groups):
            axes.set_xlabel(f"The {len(names)} of {len(runs.groups):,} jobs that have most runs")
        source = "CodeCarbon's estimate, not a measurement" if runs.estimated else "CodeCarbon"
        legend(chart, [boxes["boxes"][0], lines], [source, "Simulated"])
    return chart


def report_html(table: str, notes: Sequence[str], svg: str) -> bytes:
    paragraphs = "\n".join(f'<p class="note">{escape(note)}</p>' for note in notes)
    page = _PAGE.format(ink=INK, notes=paragraphs, table=escape(table), svg=svg[svg.index("<svg") :])
    return page.encode(errors="replace")
