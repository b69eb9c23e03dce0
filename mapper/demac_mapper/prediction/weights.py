"""A trained model's file: named arrays, and a version."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import platformdirs

from demac_runtime.errors import RequestError


def own_path(shipped: Path) -> Path:
    """Where `demac learn` puts a model, which is then used in place of the shipped one."""
    return platformdirs.user_data_path("demac") / shipped.name


def path_in_use(shipped: Path) -> Path:
    return own_path(shipped) if os.path.lexists(own_path(shipped)) else shipped


def read(path: Path, version: int, shapes: Mapping[str, tuple[int, ...] | None]) -> dict[str, np.ndarray]:
    """An array whose shape is None may have any."""
    advice = "Train it again, or remove it to use the shipped one"
    try:
        with np.load(path, allow_pickle=False) as file:
            if (found := int(file["version"])) != version:
                raise RequestError(
                    f"the model {path} has version {found}, and this demac reads {version}. {advice}"
                )
            arrays = {name: file[name] for name in shapes}
        if any(shape not in (None, arrays[name].shape) for name, shape in shapes.items()):
            raise ValueError("its network has another shape")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise RequestError(f"cannot read the model {path}: {error}. {advice}") from None
    return arrays
