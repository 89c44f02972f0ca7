import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers fill the cores already, so further threads would only wait for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if SHARED.is_dir():
    os.environ.setdefault("NLTK_DATA", str(SHARED / "nltk_data"))


@pytest.fixture(scope="session")
def shared():
    """The development corpora and Punkt tables, which cannot ship with the project."""
    if not SHARED.is_dir():
        pytest.skip("needs the development data in ../shared")
    return SHARED
