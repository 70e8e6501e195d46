import os

import pytest

from tests.frameworks.jobs import OFFLINE
from tests.integrations.conftest import a_job_of_its_own  # noqa: F401


@pytest.fixture(autouse=True, scope="package")
def offline():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in OFFLINE.items():
            patch.setenv(name, value)
        patch.setenv("KERAS_BACKEND", os.environ.get("KERAS_BACKEND", "jax"))
        yield
