"""`Settings`: what a node is started with."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """`opener` names the function that opens a target other than `cpu`, as `module:function`.

    With a `log`, the node detaches, and stays until it is stopped. Without, it ends when its standard input
    does. `port` 0 is any free one. `neighbours` is how many nodes share the computer's memory.
    """

    name: str
    machines: Sequence[str]
    keys: dict[str, str]
    opener: str
    bind: str = "127.0.0.1"
    port: int = 0
    log: str = ""
    neighbours: int = 1
