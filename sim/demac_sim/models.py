"""`Models`: one target's machine, with the accelerators of each image that it runs."""

from dataclasses import replace
from pathlib import Path

from demac_hdl.config import Config
from demac_runtime.fitting import fit
from demac_runtime.image import Image

from . import model


class Models:
    """`copies` is the target's key, and `waves` the format that the models record in. Any thread may ask."""

    def __init__(self, config: Config, copies: str, waves: str | None = None) -> None:
        self._config, self._copies, self._waves = config, copies, waves
        self._built: dict[str, Path] = {}

    def config(self, image: Image | None) -> Config:
        fittings = fit(image.accelerators, self._copies, image.copies) if image else ()
        return replace(self._config, accelerators=fittings)

    def has(self, image: Image) -> bool:
        """Whether `library` would answer at once."""
        return _key(image) in self._built

    def library(self, image: Image | None) -> Path:
        """Without an image, that of the machine with no accelerators."""
        config, key = self.config(image), _key(image)
        if key not in self._built:
            self._built[key] = model.library(config, self._waves)
        return self._built[key]


def _key(image: Image | None) -> str:
    if image is None:
        return ""
    return " ".join(f"{it.name}:{it.digest}:{it.megahertz}" for it in image.accelerators) + image.copies
