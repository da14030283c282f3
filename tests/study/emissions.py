"""Synthetic CodeCarbon files, from watts and seconds."""

from itertools import count

_ids = count()


def row(name, seconds, watts, *, gpu=0, ram=10, grams_per_kwh=100, **more):
    kwh = {
        f"{part}_energy": each * seconds / 3.6e6
        for part, each in (("cpu", watts), ("gpu", gpu), ("ram", ram))
    }
    total = sum(kwh.values())
    return {
        "timestamp": "2024-05-30T11:03:37",
        "project_name": name,
        "run_id": f"run-{next(_ids)}",
        "duration": seconds,
        "emissions": total * grams_per_kwh / 1000,
        "cpu_power": watts,
        **kwh,
        "energy_consumed": total,
        "cpu_count": 4,
        "cpu_model": "Synthetic CPU",
        "pue": 1.0,
        **more,
    }


def write(path, *rows):
    lines = [rows[0].keys(), *(each.values() for each in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path
