"""`Design`: what a PYNQ board needs of a bundle, in a form that can travel to it."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from demac_runtime.bundles import BITSTREAM, HANDOFF, Bundle, Manifest
from demac_runtime.errors import BundleError

FAMILIES = {"zynq7": "Zynq-7000", "zynqmp": "Zynq UltraScale+"}


@dataclass(frozen=True)
class Design:
    """The folder of `bundle` is only what messages call it, since it may be on another computer."""

    bundle: Bundle
    files: Mapping[str, bytes] = field(repr=False)

    @staticmethod
    def open(folder: Path) -> Design:
        return Design.of(Bundle.open(folder, flow="zynq"))

    @staticmethod
    def of(bundle: Bundle) -> Design:
        manifest = bundle.manifest
        if manifest.loading.get("pynq") is False:
            raise BundleError(
                f"the bundle {bundle.folder} is for the wrong board: a `{manifest.board}` has no PYNQ image, "
                f"so demac only builds for it. Load {bundle.bitstream} with that board's own tools, or build "
                "with `--board pynq-z2` or `--board kv260`"
            )
        is_described = (
            manifest.loading.get("pynq") is True and str(manifest.loading.get("family")) in FAMILIES
        )
        if not (is_described and manifest.bitstream == BITSTREAM and HANDOFF in manifest.files):
            raise BundleError(
                f"the bundle {bundle.folder} is damaged: its manifest must give the board's family, and list "
                f"{BITSTREAM} and {HANDOFF}. Rebuild it with {bundle.rebuild}"
            )
        files = {name: bundle.contents(name) for name in (BITSTREAM, HANDOFF)}
        listed = replace(manifest, files={name: manifest.files[name] for name in files})
        return Design(Bundle(bundle.folder, listed), files)

    @staticmethod
    def unpack(packed: Mapping[str, Any]) -> Design:
        files = {name: base64.b64decode(text) for name, text in packed["files"].items()}
        return Design(Bundle(Path(packed["folder"]), Manifest(**packed["manifest"])), files)

    def pack(self) -> dict[str, Any]:
        """As JSON's values."""
        return {
            "folder": str(self.bundle.folder),
            "manifest": asdict(self.bundle.manifest),
            "files": {name: base64.b64encode(data).decode() for name, data in self.files.items()},
        }
