"""Reads any kind of input into a `Dataset`."""

from pathlib import Path

from swarm.analysis.bags import Bag, is_bag_file
from swarm.analysis.dataset import Dataset
from swarm.analysis.mapping import Mapping
from swarm.analysis.readers.bag import read_bag
from swarm.analysis.readers.files import files_of, sources
from swarm.analysis.readers.logs import log_format, read_log
from swarm.analysis.readers.table import read_table
from swarm.common.errors import InputError

__all__ = ["files_of", "read_all"]


def read_all(paths: list[Path], dataset: Dataset, mapping: Mapping) -> None:
    """Add the streams of every source. A file of a folder that cannot be read counts as lost."""
    for path in sources(paths, mapping.ignore):
        try:
            if path.is_file() and (form := log_format(path)):
                read_log(path, form, dataset)
            elif path.is_dir() or (path.is_file() and is_bag_file(path)):
                read_bag(Bag(path), dataset)
            else:
                read_table(path, dataset, mapping.columns)
        except (InputError, OSError) as error:
            if path in paths:
                raise
            dataset.lost.append(f"{error} (if it is no aircraft's, list it under `ignore`)")
