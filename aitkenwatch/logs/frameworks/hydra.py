"""Hydra, which gives each job a folder named for the time, with the job's config in `.hydra/`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_JOB_FOLDER = re.compile(r"/\d{4}-\d\d-\d\d[/_]\d\d-\d\d-\d\d(?:/\d+)?(?=/|$)")
"""A date and a time, and in a sweep the job's number."""


class Hydra(Framework):
    def distant_configs(self, run_folder: str, log_path: str) -> list[str]:
        job = _JOB_FOLDER.search(run_folder)
        # A job may be given any folder, which is then known only if the logs lie right in it.
        job_folder = run_folder[: job.end()] if job else run_folder
        return [f"{job_folder}/.hydra/config.yaml"]
