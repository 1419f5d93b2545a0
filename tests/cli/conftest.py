from pathlib import Path

import pytest

from maxent.cli import main

TICKETS = Path(__file__).parents[2] / "examples" / "tickets.csv"


@pytest.fixture(scope="session")
def tickets():
    return TICKETS


@pytest.fixture(scope="session")
def ticket_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tickets.maxent"
    assert (
        main(["train", str(TICKETS), "--features", "words", "--prior-variance", "100", "-o", str(path)]) == 0
    )
    return path
