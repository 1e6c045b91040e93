#!/usr/bin/env python3
"""Times gk-lrtrain on sparse rows, under L1 and in cross-validation, beside its peers.

A peer fits rows that are in memory, at ever tighter tolerances until its objective is within 1e-6
of gk's, and only that last fit counts. Objectives are computed here, from the coefficients. Short
runs are repeated, for gk and the peers alike, and the best is kept."""

import argparse
import csv
import gzip
import json
import multiprocessing
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy
from arrays import Array
from commands import require, run_command

SAME = 1e-6
SAME_IN_FOLDS = 1e-5
TOLERANCES = [10.0**-power for power in range(1, 11)]
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Setting:
    tool: Path
    scratch: Path
    threads: int
    limit: float
    banking77: Path | None
    most_rows: int


@dataclass(frozen=True)
class Job:
    name: str
    rows: Any  # a SciPy CSR matrix
    labels: Array
    c: float
    l1: bool

    @property
    def is_binary(self) -> bool:
        """Such a job has no intercept, as some peers would penalise it."""
        return bool(self.labels.max() == 1)

    def objective(self, weights: Array) -> float:
        """`weights` has a row for each score, with the intercept last."""
        scores = self.rows @ weights[:, :-1].T + weights[:, -1]
        if self.is_binary:
            scores = numpy.hstack([numpy.zeros_like(scores), scores])
        own = scores[numpy.arange(len(scores)), self.labels]
        loss = (numpy.logaddexp.reduce(scores, axis=1) - own).sum()
        penalty = abs(weights[:, :-1]).sum() if self.l1 else (weights[:, :-1] ** 2).sum() / 2
        return float(loss + penalty / self.c)


@dataclass(frozen=True)
class Time:
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.3g} s ({self.cpu:.3g} s of CPU)"


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(work: Callable[[], Any]) -> tuple[Time, Any]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    result = work()
    return Time(time.perf_counter() - wall, cpu_seconds() - cpu), result


def repeats(work: Callable[[], Any]) -> list[tuple[Time, Any]]:
    """Up to 15 timed runs, for as long as they have taken under 3 seconds."""
    runs = [timed(work)]
    while len(runs) < 15 and sum(took.wall for took, _ in runs) < 3:
        runs.append(timed(work))
    return runs


def best_time(work: Callable[[], Any]) -> Time:
    return min((took for took, _ in repeats(work)), key=lambda took: took.wall)


# Given a job and the threads, a peer returns its fit, from a tolerance to the weights.
Fit = Callable[[float], Array]
Peer = Callable[[Job, int], Fit]


def with_intercept(coefficients: Array, intercepts: Array | float = 0) -> Array:
    rows = numpy.atleast_2d(coefficients)
    return numpy.column_stack([rows, numpy.broadcast_to(intercepts, len(rows))])


def liblinear(solver: int, job: Job, threads: int) -> Fit:
    library = import_module("liblinear.liblinearutil")
    problem = library.problem(job.labels, job.rows)
    parallel = f"-m {threads}" if solver != 7 else ""

    def fit(tolerance: float) -> Array:
        model = library.train(problem, f"-q -s {solver} -c {job.c} -e {tolerance} {parallel}")
        weights = numpy.ctypeslib.as_array(model.w, (job.rows.shape[1],))
        return with_intercept(weights if model.get_labels()[0] == 1 else -weights)

    return fit


def scikit_learn(solver: str, job: Job, _: int) -> Fit:
    regression = import_module("sklearn.linear_model").LogisticRegression

    def fit(tolerance: float) -> Array:
        model = regression(
            C=job.c, solver=solver, tol=tolerance, max_iter=100000, fit_intercept=not job.is_binary
        ).fit(job.rows, job.labels)
        return with_intercept(model.coef_, model.intercept_)

    return fit


def snap_ml(job: Job, threads: int) -> Fit:
    regression = import_module("snapml").LogisticRegression

    def fit(tolerance: float) -> Array:
        model = regression(regularizer=1 / job.c, tol=tolerance, max_iter=100000, n_jobs=threads)
        model.fit(job.rows, job.labels)
        return with_intercept(model.coef_)

    return fit


def skglm(job: Job, _: int) -> Fit:
    regression = import_module("skglm").SparseLogisticRegression
    rows, signs = job.rows.tocsc(), 2.0 * job.labels - 1

    def fit(tolerance: float) -> Array:
        alpha = 1 / job.c / len(signs)
        model = regression(alpha, tol=tolerance * alpha, max_iter=1000, fit_intercept=False)
        return with_intercept(model.fit(rows, signs).coef_)

    fit(0.1)  # compiles it
    return fit


def peers_for(job: Job) -> dict[str, tuple[str, Peer]]:
    if job.l1:
        return {"LIBLINEAR": ("liblinear", partial(liblinear, 6)), "skglm": ("skglm", skglm)}
    peers: dict[str, tuple[str, Peer]] = {
        f"scikit-learn {solver}": ("sklearn", partial(scikit_learn, solver))
        for solver in ("newton-cg", "lbfgs")
    }
    if job.is_binary:  # these have no softmax
        peers["LIBLINEAR primal"] = ("liblinear", partial(liblinear, 0))
        peers["LIBLINEAR dual"] = ("liblinear", partial(liblinear, 7))
        peers["Snap ML"] = ("snapml", snap_ml)
    return peers


def send_results(work: Callable[[], Iterator[Any]], sender: Connection) -> None:
    warnings.simplefilter("ignore")
    for result in work():
        sender.send(result)


def results_of(work: Callable[[], Iterator[Any]], limit: float) -> Iterator[Any]:
    """What `work` yields in a process of its own, which is killed if one takes over `limit`."""
    results, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=send_results, args=(work, sender))
    process.start()
    sender.close()
    try:
        with suppress(EOFError):
            while results.poll(limit):
                yield results.recv()
    finally:
        process.kill()
        process.join()


def approach(peer: Peer, job: Job, optimum: float, threads: int) -> Iterator[tuple[Time, float]]:
    fit = peer(job, threads)
    with import_module("threadpoolctl").threadpool_limits(threads):
        for tolerance in TOLERANCES:
            took, weights = timed(partial(fit, tolerance))
            gap = job.objective(weights) / optimum - 1
            yield took, gap
            if gap <= SAME:
                yield best_time(partial(fit, tolerance)), gap
                return


def race(peer: Peer, job: Job, optimum: float, setting: Setting) -> str:
    verdict = f"over {setting.limit:g} s"
    work = partial(approach, peer, job, optimum, setting.threads)
    for took, gap in results_of(work, setting.limit):
        require(gap > -SAME, f"{job.name}: a peer is {-gap:.1e} below gk's objective")
        verdict = str(took) if gap <= SAME else f"still {gap:.0e} above after {took}"
    return verdict


def cross_validate(
    solver: str, job: Job, values: Array, optimum: float, threads: int
) -> Iterator[str]:
    """From the peer's default tolerance down, until its model is as near as gk's folds are."""
    regression = import_module("sklearn.linear_model").LogisticRegressionCV
    with import_module("threadpoolctl").threadpool_limits(threads):
        for tolerance in TOLERANCES[3:]:
            model = regression(
                Cs=values, solver=solver, tol=tolerance, max_iter=100000, scoring="neg_log_loss"
            )
            took, _ = timed(partial(model.fit, job.rows, job.labels))
            if not numpy.allclose(model.C_, job.c):
                yield f"tol {tolerance:g}: {took}, choosing C = {numpy.max(model.C_):.3g}"
                return
            gap = job.objective(with_intercept(model.coef_, model.intercept_)) / optimum - 1
            yield f"tol {tolerance:g}: {took}, {gap:.0e} above gk's objective"
            if gap <= SAME_IN_FOLDS:
                return


def run_gk(setting: Setting, *arguments: object) -> Any:
    """Returns its report."""
    report = setting.scratch / "report.json"
    flags = ("-q", "--device", "cpu", "-j", setting.threads, "--report", report)
    command = [str(word) for word in (setting.tool, *flags, "-o", report.with_suffix(".gk"))]
    subprocess.run([*command, *map(str, arguments)], check=True)
    return json.loads(report.read_text())


def time_gk(setting: Setting, *arguments: object) -> str:
    stages = [report["seconds"] for _, report in repeats(partial(run_gk, setting, *arguments))]
    whole, reading = (min(each[stage] for each in stages) for stage in ("total", "read"))
    fitting = min(each["total"] - each["read"] - each["write"] for each in stages)
    return f"{whole:.3g} s in all; reading {reading:.3g} s, fitting {fitting:.3g} s"


def read_table(path: Path) -> dict[str, tuple[str, ...]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return {column[0]: column[1:] for column in zip(*csv.reader(file), strict=True)}


def read_coefficients(path: Path, job: Job) -> Array:
    table = read_table(path)
    width = job.rows.shape[1]
    columns = [width if name == "(intercept)" else int(name[1:]) - 1 for name in table["feature"]]
    weights = numpy.zeros((job.labels.max() + 1, width + 1))
    weights[numpy.array(table["class"], int), columns] = numpy.array(table["coefficient"], float)
    return weights[1:] if job.is_binary else weights


def compare(job: Job, setting: Setting) -> None:
    datasets = import_module("sklearn.datasets")
    path, coefficients = setting.scratch / "rows.svm", setting.scratch / "coefficients.csv"
    job.rows.sort_indices()
    datasets.dump_svmlight_file(job.rows, job.labels, str(path), zero_based=False)
    flags = ["-C", job.c, "--l1-ratio", int(job.l1), *["--no-intercept"] * job.is_binary, path]
    optimum = run_gk(setting, "--coefficients", coefficients, *flags)["objective"]
    error = job.objective(read_coefficients(coefficients, job)) / optimum - 1
    require(abs(error) < 1e-9, f"{job.name}: gk misreports its objective by {error:.1e}")

    print(f"{job.name}: {job.rows.shape[0]} rows, {job.rows.nnz} values, objective {optimum:.6f}")
    print(f"  gk: {time_gk(setting, *flags)}")
    print(f"  scikit-learn's reader: {best_time(partial(datasets.load_svmlight_file, str(path)))}")
    for name, (module, peer) in peers_for(job).items():
        verdict = race(peer, job, optimum, setting) if find_spec(module) else "not installed"
        print(f"  {name}: {verdict}", flush=True)


def banking(setting: Setting) -> None:
    if setting.banking77 is None:
        sys.exit("bench: S1 needs --banking77")
    table = read_table(setting.banking77)
    vectoriser = import_module("sklearn.feature_extraction.text").TfidfVectorizer
    rows = vectoriser(ngram_range=(1, 2)).fit_transform(table["text"])
    is_card = numpy.array(["card" in category for category in table["category"]], int)
    compare(Job("S1, 2 classes", rows, is_card, 10, False), setting)
    compare(Job("S1, L1", rows, is_card, 1, True), setting)
    classes = numpy.unique(table["category"], return_inverse=True)[1]
    compare(Job("S1, 77 classes", rows, classes, 10, False), setting)


def sources(setting: Setting) -> None:
    """Three-line pieces of the installed packages, and whether each is from the largest."""
    root = Path(sysconfig.get_path("purelib"))
    pieces = []
    for path in sorted(root.rglob("*.py")):
        stripped = (line.strip()[:160] for line in path.read_text(errors="replace").splitlines())
        lines = [line for line in stripped if len(line) > 8]
        package = path.relative_to(root).parts[0]
        pieces += [(package, " ".join(lines[at : at + 3])) for at in range(0, len(lines) - 2, 3)]
    packages, texts = zip(*pieces[:: -(-len(pieces) // setting.most_rows)], strict=True)
    vectoriser = import_module("sklearn.feature_extraction.text").HashingVectorizer
    rows = vectoriser(n_features=1 << 20, alternate_sign=False, ngram_range=(1, 2)).transform(texts)
    labels = (numpy.array(packages) == Counter(packages).most_common(1)[0][0]).astype(int)
    compare(Job("S2, L2", rows, labels, 1, False), setting)
    compare(Job("S2, L1", rows, labels, 1, True), setting)


def validation(setting: Setting) -> None:
    def read(name: str, header: int) -> Array:
        return numpy.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes()), "u1")[header:]

    rows = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[: setting.most_rows] / 255
    labels = read("train-labels-idx1-ubyte.gz", 8)[: len(rows)]
    values = numpy.logspace(-3, 1, 10)
    numpy.save(setting.scratch / "rows.npy", rows)
    numpy.save(setting.scratch / "labels.npy", labels)
    files = ("--labels", setting.scratch / "labels.npy", setting.scratch / "rows.npy")
    took, report = timed(partial(run_gk, setting, "-C", ",".join(map(str, values)), *files))
    loss = min(candidate["log_loss"] for candidate in report["candidates"])
    print(f"V1: {len(rows)} rows, 10 values of C, 5 folds")
    print(f"  gk: {took} in all; C = {report['C']:.3g}, log loss {loss:.4f}", flush=True)

    job = Job("V1", rows, labels.astype(int), report["C"], False)
    for solver in ("newton-cg", "lbfgs"):
        work = partial(cross_validate, solver, job, values, report["objective"], setting.threads)
        verdicts = "; ".join(results_of(work, setting.limit)) or f"over {setting.limit:g} s"
        print(f"  LogisticRegressionCV, {solver}: {verdicts}", flush=True)


def memory(setting: Setting) -> None:
    """The peak's growth from one set of rows to three times as many, in the same columns."""
    random = numpy.random.default_rng(0)
    width, per_row, count = 20_000, 40, 50_000
    columns = numpy.sort((width ** random.random((count, per_row))).astype(int), axis=1)
    signals = random.normal(size=width)[columns].sum(axis=1) + random.normal(size=count)
    lines = [" ".join(f"{column}:0.2" for column in dict.fromkeys(row)) for row in columns.tolist()]
    entries = sum(line.count(":") for line in lines)
    for classes in (2, 4):
        labels = signals.argsort().argsort() * classes // count
        path = setting.scratch / "rows.svm"
        path.write_text("".join(f"{y} {x}\n" for y, x in zip(labels, lines, strict=True)))
        l1, folds = ["--l1-ratio", "1"], ["--cv", "5"]
        for flags in ([], ["--solver", "newton-cg"], l1, folds, l1 + folds):
            command = [setting.tool, "-q", "--device", "cpu", "-j", setting.threads, *flags]
            command += ["--max-iter", 8, "-o", setting.scratch / "model.gk"]
            small, large = (run_command(command + [path] * files).peak_bytes for files in (1, 3))
            growth = (large - small) / (2 * entries)
            print(f"M1, {classes} classes, {flags}: {growth:.1f} bytes a non-zero", flush=True)


def main() -> None:
    rows = {"S1": banking, "S2": sources, "V1": validation, "M1": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=rows)
    parser.add_argument("--tools", type=Path, default=Path(__file__).parents[2] / "bin")
    parser.add_argument("--threads", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--peer-seconds", type=float, default=120, help="for each of a peer's runs")
    parser.add_argument("--banking77", type=Path, help="its training file, as CSV")
    parser.add_argument("--most-rows", type=int, default=2_000_000, help="in S2 and V1")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(
            given.tools / "gk-lrtrain",
            Path(scratch),
            given.threads,
            given.peer_seconds,
            given.banking77,
            given.most_rows,
        )
        for name in given.names:
            rows[name](setting)


if __name__ == "__main__":
    main()
