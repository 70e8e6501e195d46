import pytest

from aitkenwatch.integrations.core import guard, mailbox


@pytest.fixture(autouse=True)
def a_job_of_its_own(monkeypatch, tmp_path):
    """Each test is a job that has just started, in an empty working directory, and has reported no error yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(mailbox.PATH_VARIABLE, raising=False)
    monkeypatch.delenv(mailbox.STARTED_VARIABLE, raising=False)
    monkeypatch.setattr(mailbox._JobStart, "is_first", False)
    monkeypatch.setattr(guard, "_reported", set())
