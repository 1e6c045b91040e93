"""The right answers, in float64 and sharing no code with gk."""

import torch

CELLS_AT_ONCE = 1 << 28

# The expanded square errs by about 1e-13 in float64. It only shortlists, with rows to spare, and
# differences decide.
SPARE_CANDIDATES = 4


def nearest(queries: torch.Tensor, rows: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each query's k nearest rows and their squared distances, ties to the earlier row."""
    rows = rows.double()
    norms = rows.square().sum(1)
    listed = min(k + SPARE_CANDIDATES, len(rows))
    found, distances = [], []
    for part in queries.split(max(1, CELLS_AT_ONCE // max(len(rows), listed * rows.shape[1]))):
        batch = part.double()
        scores = torch.addmm(norms, batch, rows.T, alpha=-2)
        shortlist = scores.topk(listed, largest=False).indices.sort().values
        exact = (rows[shortlist] - batch[:, None]).square().sum(2).sort(stable=True)
        found.append(shortlist.gather(1, exact.indices[:, :k]))
        distances.append(exact.values[:, :k])
    return torch.cat(found), torch.cat(distances)


def lloyd(rows: torch.Tensor, k: int, iterations: int) -> torch.Tensor:
    """The labels that Lloyd's algorithm ends with, from the first k rows."""
    rows = rows.double()
    centroids = rows[:k]
    for _ in range(iterations):
        labels, distances = (column[:, 0] for column in nearest(rows, centroids, 1))
        empty = (labels.bincount(minlength=k) == 0).nonzero()[:, 0]
        labels[distances.topk(len(empty)).indices] = empty
        sums = torch.zeros_like(centroids).index_add_(0, labels, rows)
        sizes = labels.bincount(minlength=k)[:, None]
        centroids = torch.where(sizes > 0, sums / sizes, centroids)
    return nearest(rows, centroids, 1)[0][:, 0]
