"""Times work on the card."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch
from commands import REPEATS


def card_ms(work: Callable[[], object]) -> float:
    """The median time of `work`, after one run to warm up."""
    work()
    times = []
    for _ in range(REPEATS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times)


@dataclass(frozen=True)
class Ceilings:
    bytes_per_ms: float
    flops_per_ms: float

    def yardstick_ms(self, rows: int, width: int, others: int) -> float:
        """The longer of one float16 product and one pass over the float32 rows."""
        return max(
            2 * rows * width * others / self.flops_per_ms, 4 * rows * width / self.bytes_per_ms
        )


def measure_ceilings() -> Ceilings:
    source = torch.randn(1 << 29, device="cuda")
    target = torch.empty_like(source)
    side = 8192
    matrix = torch.randn(side, side, device="cuda", dtype=torch.float16)
    return Ceilings(
        2 * source.nbytes / card_ms(lambda: target.copy_(source)),
        2 * side**3 / card_ms(lambda: matrix @ matrix.T),
    )
