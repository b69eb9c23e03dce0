"""The blocks that the memory benches drive, by name."""

import random

from demac_hdl.accelerators.interface import Geometry


def geometry(size, grain, width, readers, written):
    return Geometry(size=size, grain=grain, width=width, readers=readers, written=written)


LOCALS = {
    "one_row": (geometry(4, 2, 4, 1, True), b""),
    "shallow": (geometry(32, 1, 8, 2, True), b"first"),
    "deep": (geometry(512, 2, 4, 2, True), b""),
    "table": (geometry(512, 4, 4, 1, False), random.Random(0).randbytes(401)),
}

BUFFERS = {
    "tiny": (geometry(256, 1, 8, 2, True), {"fits": False, "bounded": True}),
    "loose": (geometry(512, 4, 64, 1, True), {"fits": False, "bounded": False}),
    "whole": (geometry(1024, 2, 8, 1, True), {"fits": True, "bounded": True}),
    "window": (geometry(2048, 4, 8, 3, False), {"fits": False, "bounded": True}),
}

LARGE_BUFFERS = {
    "deep_tags": (geometry(32768, 4, 8, 1, True), {"fits": False, "bounded": True}),
    "deep_whole": (geometry(32768, 4, 32, 2, False), {"fits": True, "bounded": True}),
    "wide_bytes": (geometry(1024, 1, 64, 2, True), {"fits": False, "bounded": True}),
    "gather": (geometry(256, 2, 16, 4, False), {"fits": False, "bounded": False}),
}
"""Only for `make test-slow`."""

QUEUES = {
    "bytes": geometry(0, 1, 1, 0, True),
    "skewed": geometry(0, 1, 8, 0, True),
    "halves": geometry(0, 2, 4, 0, True),
    "words": geometry(0, 4, 16, 0, True),
}

EXCHANGE_PORTS = 3
CHANNEL_SIZE = 256
