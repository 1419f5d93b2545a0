"""Where work runs: blocks of rows, threads, memory limits and Dask."""
