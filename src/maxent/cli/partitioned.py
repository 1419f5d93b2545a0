"""`maxent train` on files that stay with Dask's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maxent.arrays import Array
from maxent.classify.classifier import Classifier
from maxent.classify.counts import total_counts
from maxent.classify.partition_files import Files
from maxent.classify.partitions import refuse_local_solvers
from maxent.classify.training import train
from maxent.cli.process import cleaning_up
from maxent.cli.training import Contents, Run
from maxent.data.options import ReadOptions
from maxent.features.labels import class_factors
from maxent.runtime.dask.cluster import workers_for
from maxent.runtime.dask.workers import Workers
from maxent.settings import Settings


class PartitionedRun(Run):
    """`examples` are only the first batch of the rows."""

    def __init__(self, crew: Workers, paths: list[Path], *arguments: Any) -> None:
        self._crew, self._paths = crew, paths
        super().__init__(*arguments)

    def _read(self, data: Path, options: ReadOptions, label: str | None, roles: dict[str, str]) -> Contents:
        files = Files(self._crew, str(data), self._paths, options, label, roles)
        self.examples, self.layout, self._batches = files.sample, files.layout, files.blocks
        census = files.census
        return Contents(str(data), census.n_rows, census.unlabelled, census.labels, census.multilabel)

    def _train(self, settings: Settings, score: bool) -> Classifier:
        return train(self._batches, settings, roles=self.layout.roles, watch=self.watch, score=score)

    def feature_counts(self) -> dict[str, Array]:
        model = self.model
        factors = class_factors(model.settings.class_weight, model.classes, model.class_totals)
        return super().feature_counts() | total_counts(self._batches, model, factors)


@contextmanager
def crew_for(
    paths: list[Path], scheduler: str | None, memory_limit: str | None, settings: Settings
) -> Iterator[Workers]:
    """The scheduler's workers; or else new ones, within the limit or most of the free memory."""
    refuse_local_solvers(settings)
    with cleaning_up(), workers_for(scheduler, memory_limit, settings.n_jobs, len(paths)) as workers:
        yield workers
