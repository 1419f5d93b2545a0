"""The workers of one fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from maxent.batch import IN_MEMORY, Origin
from maxent.runtime.blocks import Blocks
from maxent.runtime.dask import worker
from maxent.runtime.dask.blocks import DaskBlocks, shares
from maxent.runtime.dask.crew import Crew, Graph

T = TypeVar("T")


def _read(_: int, source: Any, function: Callable[..., Any], *arguments: Any) -> Iterator[tuple[Any, Origin]]:
    return ((block, IN_MEMORY) for block in function(source, *arguments))


class Workers(Crew):
    def load(
        self,
        function: Callable[..., Iterable[T]],
        sources: Sequence[Any],
        *arguments: Any,
        sizes: Sequence[float] | None = None,
    ) -> Blocks[T]:
        """The blocks that `function(source, *arguments)` yields on the workers, in the order of the sources.

        `sizes` are for sharing the sources out evenly. If a worker is lost, its sources are read again.
        """
        given = list(filter(None, shares(sizes or [1] * len(sources), [()] * len(sources), len(self.homes))))
        del self.homes[len(given) :]
        graph, order = Graph(), worker.Order([(_read, (function, *arguments))], self.most_threads)
        shards = [
            graph.add(home, worker.load, order, *((number, sources[number]) for number in numbers))
            for home, numbers in zip(self.homes, given, strict=True)
        ]
        return DaskBlocks(self, [self.keep(graph, shards)])
