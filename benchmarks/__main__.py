"""Reproduce every figure in docs/benchmarks.md, each benchmark in a process of its own."""

import subprocess
import sys
from importlib.metadata import distributions

NAMES = (
    "training",
    "awkward",
    "awkward_constraints",
    "scaling",
    "memory",
    "text",
    "tagging",
    "tables",
    "selection",
    "other_jobs",
    "files",
    "partitions",
    "shapes",
    "interfaces",
    "plots",
)
PACKAGES = {
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "nltk",
    "xlogit",
    "python-crfsuite",
    "empirical-calibration",
    "maxentropy",
    "dask",
}

versions = sorted(
    f"{package.name} {package.version}" for package in distributions() if package.name in PACKAGES
)
print(f"Python {sys.version.split()[0]}; {', '.join(versions)}")
for name in NAMES:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
