import numpy as np
import pytest


@pytest.fixture(scope="session")
def topics():
    """Texts that mix common words with those of one of three topics, sorted by label."""
    rng = np.random.default_rng(0)
    labels = np.repeat(["food", "road", "sea"], 60)

    def word(label):
        return f"w{rng.integers(30)}{label[0]}" if rng.random() < 0.3 else f"c{rng.integers(50)}"

    return [" ".join(word(label) for _ in range(12)) for label in labels], labels
