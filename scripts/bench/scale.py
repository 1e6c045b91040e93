#!/usr/bin/env python3
"""Jobs beyond memory, beyond the card and beyond one process. Each answer is compared with that of
a plain run. See README.md in this folder."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
from commands import Run, require, run_command

WIDTH = 128
CLASSES = 10
MIB = 1 << 20
Job = tuple[object, ...]


@dataclass(frozen=True)
class Outcome:
    run: Run
    report: dict[str, Any]
    digest: str


@dataclass(frozen=True)
class Scale:
    tools: Path
    scratch: Path
    megabytes: int | None

    def write_rows(self, megabytes: int) -> int:
        """rows.npy, of overlapping blobs, with labels.npy and queries.npy. Returns its bytes."""
        random = numpy.random.default_rng(0)
        step = 1 << 16
        count = (self.megabytes or megabytes) * MIB // (4 * WIDTH) // step * step
        centres = random.standard_normal((CLASSES, WIDTH), numpy.float32) / 4
        noise = random.standard_normal((step, WIDTH), numpy.float32)
        labels = random.integers(CLASSES, size=count, dtype=numpy.int32)
        with (self.scratch / "rows.npy").open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (count, WIDTH)}
            numpy.lib.format.write_array_header_1_0(file, header)
            for first in range(0, count, step):
                # Drawing every value afresh would take longer than the benchmark.
                noise += noise[:1, ::-1] / 1000
                file.write((centres[labels[first : first + step]] + noise).data)
        numpy.save(self.scratch / "labels.npy", labels)
        numpy.save(self.scratch / "queries.npy", random.standard_normal((1000, WIDTH), "f4"))
        return count * 4 * WIDTH

    def write_text(self, size: int) -> None:
        """rows.csv, of at least that size, with an id on each row."""
        values = numpy.load(self.scratch / "rows.npy", mmap_mode="r")[:20_000, :16]
        lines = "".join(f"@{at},{','.join(map(str, row))}\n" for at, row in enumerate(values))
        with (self.scratch / "rows.csv").open("w") as file:
            file.write(",".join(["id", *(f"x{column}" for column in range(16))]) + "\n")
            for part in range(size // len(lines) + 1):
                file.write(lines.replace("@", f"r{part}-"))

    def jobs(self, k: int, iterations: int, queries: str = "queries.npy") -> dict[str, Job]:
        return {
            "k-means": ("gk-kmeans", "-k", k, "--init", "first", "--max-iter", iterations)
            + ("--tol", 0, "rows.npy"),
            "search": ("gk-knn", "-k", 10, "--ref", "rows.npy", queries),
            "training": ("gk-lrtrain", "--labels", "labels.npy", "rows.npy"),
        }

    def run(self, job: Job, *flags: object, under: Sequence[object] = ()) -> Outcome:
        tool = (self.tools / str(job[0]), "-q", "--report", "report.json", "-o", "out", *flags)
        command = shlex.join(map(str, (*under, *tool, *job[1:])))
        if job[-1] == "-":
            command += " < <(cat rows.csv)"
        folder = shlex.quote(str(self.scratch))
        run = run_command(["/bin/bash", "-c", f"cd {folder}; exec {command}"])
        with (self.scratch / "out").open("rb") as file:
            digest = hashlib.file_digest(file, "sha1").hexdigest()
        return Outcome(run, json.loads((self.scratch / "report.json").read_text()), digest)


def require_same(name: str, plain: Outcome, other: Outcome, *, to_the_byte: bool) -> None:
    if to_the_byte or "objective" not in plain.report:
        require(plain.digest == other.digest, f"{name}: the output differs")
    else:
        ratio = other.report["objective"] / plain.report["objective"]
        require(abs(ratio - 1) < 1e-6, f"{name}: the objective differs")


def beyond_memory(scale: Scale) -> None:
    size = scale.write_rows(1280)
    scale.write_text(size)
    budget = size // 10
    text = ("gk-kmeans", "-k", 16, "--id", "id", "--max-iter", 10)
    jobs = scale.jobs(64, 10) | {"CSV": (*text, "rows.csv"), "piped CSV": (*text, "-")}
    print(f"{size // MIB} MiB under --memory {budget // MIB}M")
    for name, job in jobs.items():
        plain = scale.run(job, "--device", "cpu")
        tight = scale.run(job, "--device", "cpu", "--memory", budget)
        require_same(name, plain, tight, to_the_byte=True)
        print(
            f"{name}: {plain.run.seconds:.2f} s in {plain.run.peak_bytes // MIB} MiB; "
            f"{tight.run.seconds:.2f} s in {tight.run.peak_bytes // MIB} MiB"
        )
        require(tight.run.peak_bytes <= budget + 64e6, f"{name}: over its budget")


def pinned_copy_rate() -> float:
    """In bytes a second. Only this needs PyTorch, so it is imported here."""
    import measure
    import torch

    host = torch.empty(256 * MIB, dtype=torch.uint8, pin_memory=True)
    card = torch.empty_like(host, device="cuda")
    return 256 * MIB * 1e3 / measure.card_ms(lambda: card.copy_(host, non_blocking=True))


def beyond_the_card(scale: Scale) -> None:
    size = scale.write_rows(8192)
    budget = size // 10
    pinned = pinned_copy_rate()
    print(f"{size // MIB} MiB under --gpu-memory {budget // MIB}M; pinned {pinned / 1e9:.1f} GB/s")
    for name, job in scale.jobs(256, 20).items():
        plain = scale.run(job, "--device", "gpu")
        tight = scale.run(job, "--device", "gpu", "--gpu-memory", budget)
        require_same(name, plain, tight, to_the_byte=False)
        report = tight.report
        passes = report.get("evaluations", report.get("iterations", 0) + 1)
        rate = passes * report["streamed_rows"] * 4 * WIDTH / report["seconds"]["compute"]
        print(
            f"{name}: {plain.run.seconds:.2f} s in {plain.report['gpu_peak_bytes'] // MIB} MiB; "
            f"{tight.run.seconds:.2f} s in {report['gpu_peak_bytes'] // MIB} MiB, streaming "
            f"{report['streamed_rows'] / report['rows']:.0%} of the rows {passes} times at "
            f"{rate / 1e9:.1f} GB/s, {rate / pinned:.0%} of pinned"
        )
        require(report["gpu_peak_bytes"] <= budget, f"{name}: over its budget")


def efficiency_of_copies(scale: Scale, job: Job, copies: int) -> float:
    """Of processes that share only the machine, whose virtual cores may share real ones."""
    command = (scale.tools / str(job[0]), "-q", "-o", "/dev/null", "--device", "cpu", "-j", 1)
    line = f"cd {shlex.quote(str(scale.scratch))}; exec {shlex.join(map(str, command + job[1:]))}"

    def seconds(_: int) -> float:
        return run_command(["/bin/bash", "-c", line]).seconds

    alone = seconds(0)
    with ThreadPoolExecutor(copies) as pool:
        return alone / max(pool.map(seconds, range(copies)))


def launcher(**settings: object) -> Job:
    """mpirun, with its settings in the environment: Open MPI 4, Open MPI 5 and MPICH ignore each
    other's variables, but refuse each other's flags. Unbound, the ranks stay on the cores that
    this script was given."""
    variables = (f"{name}={value}" for name, value in settings.items())
    return ("env", *variables, "mpirun", "--bind-to", "none")


def across_ranks(scale: Scale) -> None:
    size = scale.write_rows(2048)
    numpy.save(
        scale.scratch / "many.npy", numpy.random.default_rng(1).random((20_000, WIDTH), "f4")
    )
    most = min(8, len(os.sched_getaffinity(0)))
    jobs = scale.jobs(1024, 20, "many.npy")
    mpirun = launcher(
        OMPI_MCA_rmaps_base_oversubscribe=1, PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe"
    )
    for name, job in jobs.items():
        flags = ("--device", "cpu", "-j", 1, "--mpi")
        one, many = (scale.run(job, *flags, under=(*mpirun, "-n", ranks)) for ranks in (1, most))
        require_same(name, one, many, to_the_byte=False)
        inside = one.report["seconds"]["total"] / many.report["seconds"]["total"] / most
        print(
            f"{name}: 1 rank {one.run.seconds:.2f} s; {most} ranks {many.run.seconds:.2f} s; "
            f"efficiency {one.run.seconds / many.run.seconds / most:.0%}, "
            f"or {inside:.0%} without starting MPI"
        )
    Scale(scale.tools, scale.scratch, None).write_rows(max(size // MIB // most, 32))
    for name, job in jobs.items():
        efficiency = efficiency_of_copies(scale, job, most)
        print(f"{name}: {most} separate processes, each on one rank's share, {efficiency:.0%}")


@contextmanager
def two_hosts() -> Iterator[tuple[str, str]]:
    """Network namespaces, named after their addresses, with a cable between them."""
    hosts = ("192.0.2.1", "192.0.2.2")
    steps = [f"netns add {host}" for host in hosts]
    steps.append(f"link add gk netns {hosts[0]} type veth peer name gk netns {hosts[1]}")
    for host in hosts:
        inside = (f"address add {host}/24 dev gk", "link set gk up", "link set lo up")
        steps += (f"-n {host} {step}" for step in inside)
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield hosts
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host], check=False)


def over_tcp(scale: Scale) -> None:
    scale.write_rows(128)
    shell = scale.scratch / "enter"
    shell.write_text(
        '#!/bin/sh\nhost=$1; shift\nexec ip netns exec "$host" unshare --uts '
        'sh -c "hostname second; $*"\n'
    )
    shell.chmod(0o755)
    with two_hosts() as hosts:
        in_first = ("ip", "netns", "exec", hosts[0])
        by_tcp = launcher(
            OMPI_MCA_btl="tcp,self",
            OMPI_MCA_pml="ob1",
            OMPI_MCA_plm_rsh_agent=shell,
            PRTE_MCA_plm_ssh_agent=shell,
        )
        mpirun = (*in_first, *by_tcp, "--host", ",".join(hosts), "-n", len(hosts))
        received = (*in_first, "cat", "/sys/class/net/gk/statistics/rx_bytes")
        for name, job in scale.jobs(256, 20).items():
            before = int(subprocess.check_output(received))
            spread = scale.run(job, "--device", "cpu", "-j", 1, "--mpi", under=mpirun)
            crossed = int(subprocess.check_output(received)) - before
            plain = scale.run(job, "--device", "cpu", "-j", 1)
            require_same(name, plain, spread, to_the_byte=False)
            print(
                f"{name}: one process {plain.run.seconds:.2f} s; two hosts "
                f"{spread.run.seconds:.2f} s, with {crossed / 1e6:.1f} MB sent to the first"
            )


BENCHMARKS: dict[str, Callable[[Scale], None]] = {
    "memory": beyond_memory,
    "card": beyond_the_card,
    "ranks": across_ranks,
    "tcp": over_tcp,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parents[2] / "bin")
    parser.add_argument("--megabytes", type=int, help="of data, in place of each one's own size")
    options = parser.parse_args()
    for name in options.names:
        with tempfile.TemporaryDirectory(prefix="gk-bench-") as scratch:
            BENCHMARKS[name](Scale(options.bin.resolve(), Path(scratch), options.megabytes))


if __name__ == "__main__":
    main()
