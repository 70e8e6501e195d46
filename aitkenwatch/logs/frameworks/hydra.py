"""Hydra, which gives each job a folder named for the time, with the job's config in `.hydra/`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_JOB_FOLDER = re.compile(r"/\d{4}-\d\d-\d\d[/_]\d\d-\d\d-\d\d(?:/\d+)?(?=/|$)")
"""A date and a time, and in a sweep the job's number."""


class Hydra(Framework):
    def distant_configs(self, run_folder: str, log_path: str) -> list[str]:
        job = _JOB_FOLDER.search(run_folder)
        return [f"{run_folder[: job.end()]}/.hydra/config.yaml"] if job else []
