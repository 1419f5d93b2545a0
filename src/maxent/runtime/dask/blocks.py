"""`Blocks` that live on a Dask cluster's workers."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

from maxent.runtime.blocks import Blocks
from maxent.runtime.dask import worker
from maxent.runtime.dask.crew import Crew
from maxent.runtime.dask.worker import Step

T = TypeVar("T")
U = TypeVar("U")


class DaskBlocks(Blocks[T]):
    """Stored shards, and the light steps that each task applies to their blocks before its own work.

    `sources` has, for each "load" among the steps, a future for every worker's shard.
    """

    def __init__(self, crew: Crew, sources: Sequence[Any], steps: Sequence[Step] = ("load",)) -> None:
        self.crew, self.sources, self.steps = crew, sources, steps

    def __len__(self) -> int:
        return self.sum(_one) or 0

    def map(self, function: Callable[..., U], *arguments: Any, light: bool = False) -> "DaskBlocks[U]":
        steps = (*self.steps, (function, arguments))
        if light:
            return DaskBlocks(self.crew, self.sources, steps)
        return DaskBlocks(self.crew, [self.crew.store(worker.store, steps, self.sources)])

    def split(self: "DaskBlocks[list[U]]", parts: int) -> "DaskBlocks[list[U]]":
        """Each worker cuts its own share to suit its threads and its memory, whatever `parts` is."""
        stored = self if len(self.steps) == 1 else self.map(list)
        return DaskBlocks(self.crew, [self.crew.store(worker.regroup, (), stored.sources)])

    def zip(self, other: Blocks[U]) -> "DaskBlocks[tuple[T, U]]":
        assert isinstance(other, DaskBlocks) and other.crew is self.crew
        return DaskBlocks(self.crew, [*self.sources, *other.sources], (*self.steps, *other.steps, "pair"))

    def gather(self, function: Callable[..., U], *arguments: Any) -> list[U]:
        numbered = self.crew.ask(worker.gather, (*self.steps, (function, arguments)), self.sources)
        return [value for _, value in sorted(numbered, key=itemgetter(0))]

    def sum(self, function: Callable[..., U], *arguments: Any) -> U:
        total: U = self.crew.ask(worker.total, (*self.steps, (function, arguments)), self.sources)
        return total


def _one(_: Any) -> int:
    return 1


def shares(sizes: Sequence[float], holders: Sequence[Sequence[int]], n_workers: int) -> list[list[int]]:
    """The partitions that each worker gets, in order, so that all have about the same total size.

    A partition stays with one of its `holders` while that has room. The rest are dealt out in runs.
    """
    fair = sum(sizes) / n_workers
    loads, given, spare = [0.0] * n_workers, [list[int]() for _ in range(n_workers)], []

    def give(taker: int, number: int) -> None:
        given[taker].append(number)
        loads[taker] += sizes[number]

    for number, size in enumerate(sizes):
        roomy = [holder for holder in holders[number] if loads[holder] + size / 2 <= max(fair, size / 2)]
        give(min(roomy, key=loads.__getitem__), number) if roomy else spare.append(number)
    taker, before = 0, 0.0
    for number in spare:
        while taker < n_workers - 1 and before + loads[taker] + sizes[number] / 2 > (taker + 1) * fair:
            before += loads[taker]
            taker += 1
        give(taker, number)
    return [sorted(numbers) for numbers in given]
