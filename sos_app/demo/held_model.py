"""The one model that the demo holds. What a visitor made it download is deleted when the next model comes."""

import atexit
import shutil
import tempfile
from contextlib import ExitStack
from typing import Any

from sos_app.demo import guards


class HeldModel:
    def __init__(self) -> None:
        self._name: str | None = None
        self._model: Any = None
        self._downloads = ExitStack()
        atexit.register(self.drop)

    def named(self, name: str) -> Any:
        if name != self._name:
            self._load(name)
        return self._model

    def drop(self) -> None:
        self._name = self._model = None
        self._downloads.close()

    def _load(self, name: str) -> None:
        from sos_bias_metric.loading.models import load_model

        with ExitStack() as downloads:
            # A folder of its own, so that nothing is ever deleted from the cache of whoever runs the demo.
            folder = tempfile.mkdtemp(prefix="sos-bias-demo-")
            downloads.callback(shutil.rmtree, folder, ignore_errors=True)
            checkpoint = guards.vetted_checkpoint(name, folder)
            self.drop()
            self._model, self._name = load_model(checkpoint), name
            self._downloads = downloads.pop_all()
