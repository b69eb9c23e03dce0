"""zig, the C compiler and linker for every machine."""

import subprocess
from collections.abc import Sequence
from functools import cache as memoised
from importlib import metadata, util
from pathlib import Path

from demac_runtime.errors import ToolError

from . import cache, process


@memoised
def home() -> Path:
    """The folder that holds the `zig` program and its `lib`."""
    spec = util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise ToolError("zig is missing. Install it with `pip install 'ziglang>=0.17,<0.18'`")
    return Path(spec.origin).parent


@memoised
def version() -> str:
    home()
    return metadata.version("ziglang")


def run(
    arguments: Sequence[str | Path], *, cwd: Path | None = None, stdin: bytes = b"", check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Runs `zig ARGUMENTS`, with zig's own cache inside ours."""
    own_cache = str(cache.root() / "zig")
    env = {"ZIG_GLOBAL_CACHE_DIR": own_cache, "ZIG_LOCAL_CACHE_DIR": own_cache}
    return process.run([home() / "zig", *arguments], cwd=cwd, env=env, stdin=stdin, check=check)
