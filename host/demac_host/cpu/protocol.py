"""The messages between the host and a program's process. demac_runtime/cpu/protocol.h describes each."""

from enum import IntEnum
from struct import Struct

WORDS = 5
MESSAGE = Struct(f"={1 + WORDS}q")
WRITE = Struct("=2q")
REGION = Struct("=4q")
ACT = Struct("=5q")
WANTED = Struct("=3q")
WAITING = Struct("=7q")
TASK = Struct("=i")
LONGEST_EVENT = 4096
MOST_HANDED_IN = 1 << 14


class Request(IntEnum):
    MAP = 0
    START = 1
    SHARE = 2
    STATUS = 3
    EXPORT = 4
    READ = 5
    ACCEPT = 6
    GIVE_BACK = 7
    WAITING = 8
    POPULATE = 9
    RECEIVE = 10
    DELIVER = 11
    GATHER = 12
    TAKE = 13
    DISMISS = 14
    HAND_IN = 15
    LANDMARKS = 16
    OFFLOAD = 17


class ActKind(IntEnum):
    WRITE = 0
    SIGNAL = 1
    EXPECT = 2
    START = 3
    OFFER = 4


class EventKind(IntEnum):
    FINISHED = 0
    DEADLOCK = 1
    STALLED = 2
    FAULT = 3
    EXHAUSTED = 4
    FINDING = 5
    QUIET = 6
    BENCHED = 7
    REFUSED = 8
