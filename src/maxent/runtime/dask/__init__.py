"""Training and prediction on rows that Dask holds: on a cluster, or on one machine within a memory limit.

`cluster` finds or starts the workers. `workers` puts them behind `Blocks`, by sending them the tasks in
`shards`. `frames` takes a user's collections apart.
"""

from typing import Any

from maxent.runtime.extras import require


def is_dask(value: Any) -> bool:
    """Whether this is a Dask collection. Asking does not import Dask."""
    return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None


def dask_module(name: str) -> Any:
    return require(name, "dask", "Working on partitions")
