"""`Settings`: what a node is started with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Settings:
    """`opener` names the function that opens a target other than `cpu` or a board, as `module:function`.

    A node that `is_standing` logs to standard error, and stays until it is stopped. Any other ends when its
    standard input does. `port` 0 is any free one. `neighbours` is how many nodes share the computer's memory,
    and `sharers` how many divide its cores, by having a `cpu` that does not give `workers`.

    `design` is a packed one for a `pynq` machine, and `host` is what the user calls the node's computer.
    """

    name: str
    machines: Sequence[str]
    keys: dict[str, str] = field(repr=False)
    opener: str
    bind: str = "127.0.0.1"
    port: int = 0
    is_standing: bool = False
    neighbours: int = 1
    sharers: int = 1
    host: str = ""
    design: dict[str, Any] | None = field(default=None, repr=False)
