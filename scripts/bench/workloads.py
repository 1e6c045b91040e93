"""The workloads and their data, which is made on the card from a fixed seed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow
import pyarrow.csv
import torch

ITERATIONS = 20


@dataclass(frozen=True)
class Clustering:
    rows: int
    width: int
    k: int


CLUSTERINGS = {
    "K1": Clustering(1_000_000, 128, 1024),
    "K2": Clustering(1_000_000, 256, 256),
    "K3": Clustering(10_000_000, 16, 32),
    "K4": Clustering(1_000_000, 768, 4096),
}


@dataclass(frozen=True)
class Search:
    rows: int
    width: int
    queries: int
    k: int


SEARCHES = {
    "N1": Search(1_000_000, 128, 1, 5),
    "N2": Search(1_000_000, 128, 10_000, 10),
    "N3": Search(1_000_000, 128, 10_000, 100),
}


@dataclass(frozen=True)
class Training:
    rows: int
    width: int
    classes: int


TRAININGS = {
    "L1": Training(4_000_000, 256, 2),
    "L2": Training(4_000_000, 256, 10),
    "L3": Training(1_000_000, 768, 1000),
}


def labelled(job: Training) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows from N(0, I), with labels drawn from a softmax whose scores have a deviation of 2."""
    torch.manual_seed(0)
    rows = torch.randn(job.rows, job.width, device="cuda")
    weights = torch.randn(job.width, job.classes, device="cuda") * 2 / job.width**0.5
    return rows, (rows @ weights).softmax(1).multinomial(1)[:, 0]


def uniform(job: Search) -> tuple[torch.Tensor, torch.Tensor]:
    """The reference and the queries, from [0, 1)."""
    torch.manual_seed(0)
    reference = torch.rand(job.rows, job.width, device="cuda")
    return reference, torch.rand(job.queries, job.width, device="cuda")


def blobs(job: Clustering) -> torch.Tensor:
    """k centres from N(0, I); each row is a random centre plus N(0, I)."""
    torch.manual_seed(0)
    centres = torch.randn(job.k, job.width, device="cuda")
    picks = torch.randint(job.k, (job.rows,), device="cuda")
    return centres[picks] + torch.randn(job.rows, job.width, device="cuda")


def write_csv(rows: torch.Tensor, path: Path) -> None:
    """Writes each value with the fewest digits that give the same float32."""
    names = [f"x{column}" for column in range(rows.shape[1])]

    def text_of(part: torch.Tensor) -> bytes:
        sink = pyarrow.BufferOutputStream()
        table = pyarrow.table(list(part.numpy()), names=names)
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
        return bytes(sink.getvalue())

    parts = [part.T.contiguous().cpu() for part in rows.split(20_000)]
    with path.open("wb") as file, ThreadPoolExecutor() as pool:
        file.write((",".join(names) + "\n").encode())
        file.writelines(pool.map(text_of, parts))
