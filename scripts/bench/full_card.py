"""X1: every tool on a card that another process has filled. It is no test, as it needs the card to
itself."""

import subprocess
from collections import Counter

import numpy
import torch
from commands import Bench, require
from measure import Ceilings
from workloads import Clustering, blobs

PLENTY = 4000
# From too little for CUDA to start, through too little for the job, to plenty.
FREE_MEGABYTES = (100, 450, 550, 620, 700, PLENTY)


def every_tool(name: str, bench: Bench, _: Ceilings) -> dict[str, float]:
    rows, labels, model = (bench.scratch / file for file in ("rows.npy", "labels.npy", "model.gk"))
    values = blobs(Clustering(200_000, 128, 64))
    numpy.save(rows, values.cpu().numpy())
    numpy.save(labels, values[:, :20].argmax(1).cpu().numpy())
    lloyd = ("-k", 2048, "--init", "first", "--max-iter", 3)
    many = ("-k", 32768, "--init", "first", "--max-iter", 1)
    bench.gk("gk-kmeans", "-q", *many, "--save", model, "-o", "/dev/null", rows)
    numpy.save(queries := bench.scratch / "queries.npy", values[:12_000].cpu().numpy())
    jobs = (
        ("gk-kmeans", *lloyd, rows),
        ("gk-knn", "--ref", rows, queries),
        ("gk-predict", "--model", model, rows),
        ("gk-lrtrain", "--labels", labels, "--max-iter", 5, rows),
    )

    def start(device: str, job: tuple[object, ...]) -> subprocess.CompletedProcess[bytes]:
        # With one thread, each of these jobs is worth a GPU.
        command = (bench.tools / str(job[0]), "-j", 1, "--device", device, *job[1:])
        return subprocess.run([*map(str, command)], capture_output=True, check=False)

    outcomes: Counter[str] = Counter()
    expected = {job: start("gpu", job).stdout for job in jobs}
    for megabytes in FREE_MEGABYTES:
        torch.cuda.empty_cache()
        size = torch.cuda.mem_get_info()[0] - (megabytes << 20)
        ballast = torch.empty(size, dtype=torch.uint8, device="cuda")
        for job in jobs:
            where = f"{name}: {job[0]} with {megabytes} MB free"
            insisting, automatic = start("gpu", job), start("auto", job)
            require(insisting.returncode in (0, 5), f"{where}: exit {insisting.returncode}")
            require(automatic.returncode == 0, f"{where}: {automatic.stderr.decode()}")
            fell_back = b"runs on the CPU" in automatic.stderr
            # auto also declines blocks so small that only --device gpu would stream them.
            require(fell_back or insisting.returncode == 0, f"{where}: {insisting.stderr.decode()}")
            require(not fell_back or megabytes < PLENTY, f"{where}: it left the card")
            for run in (automatic, insisting) if insisting.returncode == 0 else (automatic,):
                # Only training's last digits depend on the device.
                is_same = run.stdout == expected[job] or job[0] == "gk-lrtrain"
                require(is_same and len(run.stdout) > 0, f"{where}: the output differs")
            started = b"cannot use GPU" not in automatic.stderr
            outcomes["ran" if not fell_back else "no room" if started else "no start"] += 1
        del ballast
    require(len(outcomes) == 3, f"{name}: not every case was met: {outcomes}")
    return dict(outcomes)
