"""The report of a comparison on all of RICC."""


def test_the_report_of_447_794_jobs_is_small(command, report, shared, tmp_path):
    clusters = shared / "data" / "clusters"
    usage = command(
        *("compare", "-p", shared / "bench" / "hosts8192.xml", "-w", clusters / "swf" / "RICC-2010-2.swf.gz"),
        *("--intensity", clusters / "intensity" / "electricitymaps" / "DE-LU_2024_hourly.csv.gz"),
        *("-s", "easy", "-s", "easy+shutdown", "-s", "green-window+shutdown", "-e", tmp_path),
        rounds=1,
    )
    megabytes = (tmp_path / "report.html").stat().st_size / 1e6
    measured = f"{megabytes:.1f} MB, in {usage.seconds:.0f} s"
    report("report of three policies on all of RICC", measured, "under 10 MB", megabytes < 10)
    assert megabytes < 10
