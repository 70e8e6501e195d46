"""mmengine, which logs to `vis_data/` below a run's folder."""

import os

from aitkenwatch.logs.frameworks.framework import Framework, Listing

_LOG_FOLDER = "vis_data"


def _repeats_the_scalars(name: str) -> bool:
    return name.endswith(".json") and name != "scalars.json"


class Mmengine(Framework):
    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        if folder_name != _LOG_FOLDER:
            return None
        return Listing(files=[name for name in listing.files if not _repeats_the_scalars(name)], folders=[])

    def run_folder(self, folder: str) -> str | None:
        return os.path.dirname(folder) if folder.endswith(f"/{_LOG_FOLDER}") else None
