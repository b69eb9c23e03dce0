/* The messages between a program's process and its host. Keep in step with demac_host/cpu/protocol.py.
 *
 * Requests and their replies use one socket, and events another. Whatever does not fit in a message's words
 * is at the start of the exchange file. No part of the protocol lies in memory that the program is given. */
#ifndef CODIR_PROTOCOL_H
#define CODIR_PROTOCOL_H

#include <stdint.h>

enum request {
    REQUEST_MAP,       /* (file, bytes) -> (address, or 0): maps the argument buffers (0) or the store (1) */
    REQUEST_START,     /* (task, frame size, arguments end, done offset, workers); exchange: the frame */
    REQUEST_SHARE,     /* (workers): how many the run may use from now on */
    REQUEST_STATUS,    /* () -> (tasks, only exports are left); exchange: each running task, as an int32_t */
    REQUEST_EXPORT,    /* () -> (frame or 0, task) */
    REQUEST_READ,      /* (address, bytes) -> (succeeded); exchange: the bytes */
    REQUEST_ACCEPT,    /* (frame, done offset, writes) -> (); exchange: each a `struct write` and its bytes */
    REQUEST_GIVE_BACK, /* (frame) */
    REQUEST_WAITING,   /* (rows) -> (); exchange: each a `struct waiting`, which the reply fills in */
    REQUEST_POPULATE,  /* (address, bytes) -> (): maps those pages now */
    REQUEST_RECEIVE,   /* (home, node, nodes, away, shares): begins a guest */
    REQUEST_DELIVER,   /* (deeds, far slots) -> (); exchange: each a `struct deed` and its bytes */
    REQUEST_GATHER,    /* (regions) -> (succeeded, bad address); exchange: each a `struct region`, then all bytes */
    REQUEST_TAKE,      /* (kinds, most) -> (invokes, task); exchange: each a `struct wanted`, then their frames */
    REQUEST_DISMISS,   /* (): ends a guest that is quiet */
    REQUEST_HAND_IN,   /* (deeds, far slots): a delivery that follows in the same message, and needs no reply */
    REQUEST_LANDMARKS, /* () -> (a guest's first far slot, its `done`) */
    REQUEST_OFFLOAD,   /* (): the next run is of host code, which gives up its worker at each call of a kernel */
};

enum event {
    EVENT_FINISHED,  /* (tps, codelets, nanoseconds) */
    EVENT_DEADLOCK,  /* () */
    EVENT_STALLED,   /* (): for a moment at least, only exports were left; the host asks for the status */
    EVENT_FAULT,     /* (fault, detail, task or -1), then two strings that end in zeros */
    EVENT_EXHAUSTED, /* (fault, bytes needed, task or -1, bytes available) */
    EVENT_FINDING,   /* (finding, code address, task, other address, other task), then a detail and the other's act */
    EVENT_QUIET,     /* (deliveries, signals to `done`, tps, codelets): what a guest says in place of STALLED */
    EVENT_BENCHED,   /* (): the last worker has left, and its tasks are on the shelf */
    EVENT_REFUSED,   /* (), then two strings that together say why host code cannot go on */
};

enum { MOST_HANDED_IN = 1 << 14 };

/* What the checking mode reports. The detail is an act's number, or an element and its section on two lines. */
enum finding {
    FINDING_DEAD_SIGNAL,
    FINDING_DEAD_ACCESS,
    FINDING_DONE_TWICE,
    FINDING_RACE,
    FINDING_READ_OUTSIDE,
    FINDING_WRITE_OUTSIDE,
    FINDING_CLAIM_OUTSIDE,
    FINDING_UNDEFINED,
    FINDING_UNWRITTEN,
    FINDING_OVERLAP,
    FINDING_LATE_WRITE,
};

struct message {
    int64_t kind, words[5];
};

struct write {
    int64_t address, bytes;
};

struct region {
    int64_t address, bytes, rows, stride;
};

enum act_kind {
    ACT_WRITE,   /* the bytes to the region */
    ACT_SIGNAL,  /* (slot, 0, times) */
    ACT_EXPECT,  /* (slot, 0, count) */
    ACT_START,   /* (task, arguments end, 1, frame size), and the frame */
    ACT_OFFER,   /* the same, for an invoke that may be taken again */
};

struct deed {
    int64_t kind;
    struct region region;
};

/* A procedure whose invokes may be taken. Each goes to the host as its address, and then its arguments. */
struct wanted {
    int64_t task, done_offset, arguments_end;
};

/* A codelet's slots in all live frames of a procedure. An offset of -1 is for frames with no waiting slot. */
struct waiting {
    int64_t start_task, offset, indexed;
    int64_t instances, missing, frame, index;
};

/* The numbers of `Fault` in faults.py that follow those of `enum codir_failure`. */
enum fault {
    FAULT_SLOT_OVERRUN = 4,
    FAULT_BAD_ADDRESS = 5,
    FAULT_MISALIGNED = 6,
    FAULT_ILLEGAL_INSTRUCTION = 7,
    FAULT_STACK_OVERFLOW = 8,
    FAULT_ASSERTION = 9,
    FAULT_ABORT = 10,
    FAULT_DIVISION = 11,
    FAULT_BAD_SLOT = 12,
    FAULT_BAD_JUMP = 13,
    FAULT_EXIT = 15,
    FAULT_FRAMES_EXHAUSTED = 16,
    FAULT_QUEUE_EXHAUSTED = 17,
    FAULT_HEAP_EXHAUSTED = 18,
};

_Static_assert(sizeof(struct message) == 48 && sizeof(struct waiting) == 56, "the host assumes no padding");

#endif
