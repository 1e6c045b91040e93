"""The workloads and their data, which is made on the card from a fixed seed."""

from dataclasses import dataclass

import torch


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
