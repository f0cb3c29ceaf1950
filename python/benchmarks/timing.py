"""Times several ways of doing one job, interleaved in one run."""

import statistics
import time
from collections.abc import Callable

import torch

Job = Callable[[], object]


def mean_time(job: Job, finish: Job = torch.cuda.synchronize, runs: int = 10) -> float:
    """`finish` waits for all the work that the job has queued."""
    finish()
    start = time.perf_counter()
    for _ in range(runs):
        job()
    finish()
    return (time.perf_counter() - start) / runs


def compare(
    title: str, measure: Callable[[Job], float], ours: Job, rounds: int = 9, **peers: Job
) -> None:
    """Prints the medians. One more round comes first, to warm up."""
    times = [[measure(job) for job in (ours, *peers.values())] for _ in range(rounds + 1)][1:]
    own, *others = (1e6 * statistics.median(each) for each in zip(*times, strict=True))
    for name, other in zip(peers, others, strict=True):
        print(f"{title}: glcuda {own:.1f} us, {name} {other:.1f} us, ratio {own / other:.3f}")
