"""Copies a run's files out of the store, to beside the scenario that the run is saved as."""

from pathlib import Path
from typing import Any

from ..bsp import Store
from ..bsp.database import connected
from ..service.files import TEST_SUFFIX
from ..shim.files.objects import base_name, is_file


class SavedFiles:
    """Each file goes to `NAME.files/DIGEST/`, so that it keeps its name and replaces none."""

    def __init__(self, store: Store, scenario_file: Path) -> None:
        self._store, self._folder = store, scenario_file.parent
        self._prefix = scenario_file.name.removesuffix(TEST_SUFFIX) + ".files"
        self._digests: dict[str, str] = {}

    def paths_for(self, value: Any) -> Any:
        """Returns a file or a list of files as paths, and any other value as it is."""
        if isinstance(value, list) and all(map(is_file, value)):
            return [self.paths_for(file) for file in value]
        if not is_file(value):
            return value
        name = base_name(value["name"], value["mimeType"])
        path = f"{self._prefix}/{value['sha256'][:12]}/{name}"
        self._digests[path] = value["sha256"]
        return path

    def write(self) -> None:
        with connected(self._store.folder) as database:
            for path, digest in self._digests.items():
                query = "SELECT data FROM blobs WHERE digest = ?"
                for (data,) in database.execute(query, (digest,)):
                    target = self._folder / path
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(data)
