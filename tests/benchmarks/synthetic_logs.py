"""Seeded synthetic logs, for sizes and shapes that no public log has."""

import random
from datetime import datetime, timedelta

from carbonplug import platform_xml


def platform(folder, hosts, cores=1):
    path = folder / f"platform{hosts}x{cores}.xml"
    path.write_text(platform_xml(hosts, cores))
    return path


def swf(folder, jobs, processors, at_once=False):
    """Jobs of up to half of a multiple of 128 processors, at about 80 % load or all at second 0."""
    pick, now, lines, rest = random.Random(0), 0.0, [], "1 -1 -1 -1 -1 -1\n"
    for number in range(1, jobs + 1):
        size = round(2 ** pick.uniform(0, 6)) * (processors // 128)
        seconds = 1 + int(pick.lognormvariate(7, 1.5))
        now += 0 if at_once else pick.expovariate(1 / 500)
        asked = int(seconds * pick.uniform(1, 5))
        lines.append(f"{number} {now:.0f} -1 {seconds} {size} -1 -1 {size} {asked} -1 1 {number % 50} {rest}")
    path = folder / f"log{jobs}x{processors}.swf"
    path.write_text("".join(lines))
    return path


def shared_platform(folder):
    """450 hosts of 32 cores and 128 GiB, and 50 with 256 GiB and four GPUs."""
    clusters = "".join(
        f'<cluster id="{name}" prefix="{name}" suffix="" radical="0-{count - 1}" core="32"'
        ' bw="1Gbps" lat="0s" speed="1Gf,1e-9f,0.1f,0.01f"><prop id="sleep_pstates" value="1:2:3"/>'
        '<prop id="wattage_per_state" value="95:95:400,10:10:10,95:95:95,150:150:150"/>'
        f'<prop id="memory" value="{gib}GiB"/><prop id="gpus" value="{gpus}"/>'
        '<prop id="gpu_wattage" value="30:300"/></cluster>'
        for name, count, gib, gpus in (("cpu", 450, 128, 0), ("gpu", 50, 256, 4))
    )
    path = folder / "shared.xml"
    path.write_text(f'<platform version="4.1"><zone id="site" routing="Full">{clusters}</zone></platform>')
    return path


def sacct(folder, jobs, seconds_apart):
    """300 kinds of job from 60 users, in batches of up to 100. Memory and GPUs run short before cores do.

    At 2.5 s apart they ask for about 60 % of the memory of `shared_platform`.
    """
    pick, kinds = random.Random(0), []
    for _ in range(300):
        gpus, nodes = int(pick.random() < 0.05), pick.choice([2, 4, 8]) if pick.random() < 0.02 else 1
        cores, gib = pick.choice([1, 1, 2, 4, 8, 16]), pick.choice([2, 4, 8, 16, 32, 64])
        kinds.append(
            (
                nodes,
                nodes * cores,
                nodes * gib,
                nodes * gpus,
                pick.lognormvariate(8, 1),
                pick.uniform(0.1, 0.7),
            )
        )
    lines = [
        "JobID|User|JobName|State|Submit|Start|ElapsedRaw|TimelimitRaw|AllocTRES|TotalCPU|NTasks|MaxRSS\n"
    ]
    now, number = datetime(2024, 3, 4), 0
    while number < jobs:
        kind, batch = pick.randrange(len(kinds)), min(jobs - number, pick.choice([1, 1, 5, 20, 100]))
        nodes, cores, gib, gpus, usual, share = kinds[kind]
        held = f"cpu={cores},mem={gib}G,node={nodes}" + f",gres/gpu={gpus}" * bool(gpus)
        for _ in range(batch):
            number += 1
            seconds = 1 + int(usual * pick.uniform(0.5, 1.5))
            busy = int(seconds * cores * pick.uniform(0.4, 1))
            cpu = f"{busy // 86400}-{busy // 3600 % 24:02}:{busy // 60 % 60:02}:{busy % 60:02}"
            peak = int(gib / nodes * 2**20 * share * pick.uniform(0.8, 1.2))
            ran = f"COMPLETED|{now:%FT%T}|{now:%FT%T}|{seconds}"
            lines.append(f"{number}|u{kind % 60}|k{kind}|{ran}|{usual // 20 + 1:.0f}|{held}|{cpu}||\n")
            lines.append(f"{number}.0||step|{ran}||{held}|{cpu}|{nodes}|{peak}K\n")
        now += timedelta(seconds=pick.expovariate(1) * batch * seconds_apart)
    path = folder / f"sacct{jobs}.txt"
    path.write_text("".join(lines))
    return path
