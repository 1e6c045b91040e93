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


def objective(
    rows: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, c: float
) -> tuple[float, torch.Tensor]:
    """The penalised log loss and its gradient. Each line of weights ends in its intercept."""
    weights = weights.detach().requires_grad_()
    total = weights[:, :-1].square().sum() / (2 * c)
    gradient = torch.autograd.grad(total, weights)[0]
    at_once = CELLS_AT_ONCE // max(weights.shape)
    for part, part_labels in zip(rows.split(at_once), labels.split(at_once), strict=True):
        scores = torch.addmm(weights[:, -1], part.double(), weights[:, :-1].T)
        if len(weights) == 1:
            scores = torch.nn.functional.pad(scores, (1, 0))
        loss = torch.nn.functional.cross_entropy(scores, part_labels, reduction="sum")
        gradient += torch.autograd.grad(loss, weights)[0]
        total = total.detach() + loss.detach()
    return float(total), gradient


def lowest_objective(
    rows: torch.Tensor, labels: torch.Tensor, start: torch.Tensor, c: float
) -> float:
    """The lowest that PyTorch's L-BFGS finds in 20 more iterations."""
    weights = start.clone()
    seen = []

    def evaluate() -> torch.Tensor:
        value, weights.grad = objective(rows, labels, weights, c)
        seen.append(value)
        return weights.new_tensor(value)

    solver = torch.optim.LBFGS([weights], max_iter=20, line_search_fn="strong_wolfe")
    solver.step(evaluate)
    return min(seen)
