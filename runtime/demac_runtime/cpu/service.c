/* The main thread of a program's process. It runs no task, so it can always answer the host. */
#include "runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_TEXT = 1000, ARENA_GUARD_BYTES = MB };

__thread codir_worker codir_self;
int codir_core_count;
bool codir_exports_kernels;
uint64_t codir_memory_limit, codir_seed;

static pid_t host;
static int requests, events, exchange, files[2];

static void send_parts(int socket, struct iovec *parts, size_t count)
{
    while (sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            _exit(1);
}

void codir_send_event(struct message event, const char *first, const char *second)
{
    struct iovec parts[] = {
        {&event, sizeof event},
        {(char *)first, strnlen(first, MOST_TEXT)},
        {"", 1},
        {(char *)second, strnlen(second, MOST_TEXT)},
    };
    send_parts(events, parts, sizeof parts / sizeof *parts);
}

void codir_reply(struct message reply) { send_parts(requests, &(struct iovec){&reply, sizeof reply}, 1); }

static void reply(int64_t first, int64_t second) { codir_reply((struct message){.words = {first, second}}); }

/* The kernel does the copying, so a bad address from the program is an error here and not a crash. */
bool codir_transfer(bool to_host, void *memory, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0; done < bytes;) {
        char *at = (char *)memory + done;
        size_t left = (size_t)(bytes - done);
        ssize_t moved = to_host ? pwrite64(exchange, at, left, offset + done)
                                : pread64(exchange, at, left, offset + done);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved > 0 ? moved : 0;
    }
    return true;
}

/* The rows follow each other in the exchange file. The kernel copies them, so a bad address is no crash. */
bool codir_transfer_rows(bool to_host, const struct region *region, int64_t offset)
{
    enum { BATCH = 512 };
    struct iovec parts[BATCH];
    for (int64_t row = 0; row < region->rows;) {
        int count = 0;
        for (; count < BATCH && row < region->rows; row++)
            parts[count++] = (struct iovec){as_pointer(region->address + row * region->stride), (size_t)region->bytes};
        ssize_t moved = to_host ? pwritev64(exchange, parts, count, offset) : preadv64(exchange, parts, count, offset);
        for (int part = 0; moved != count * region->bytes && part < count; part++)
            if (!codir_transfer(to_host, parts[part].iov_base, region->bytes, offset + part * region->bytes))
                return false;
        offset += count * region->bytes;
    }
    return true;
}

void *codir_fetch(int64_t bytes)
{
    void *copy = malloc((size_t)bytes);
    if (!copy || !codir_transfer(false, copy, bytes, 0))
        codir_refused(FAULT_HEAP_EXHAUSTED, (uint64_t)bytes);
    return copy;
}

/* The mapping of each of `files`, with its guards. */
static char *areas[2];
static size_t sizes[2];

bool codir_is_argument(uintptr_t address)
{
    return address - (uintptr_t)areas[0] < sizes[0] || address - (uintptr_t)areas[1] < sizes[1];
}

static void map_file(int64_t file, size_t bytes)
{
    if (areas[file])
        munmap(areas[file], sizes[file]);
    sizes[file] = bytes + 2 * ARENA_GUARD_BYTES;
    char *area = mmap(NULL, sizes[file], PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int access = PROT_READ | PROT_WRITE;
    if (area == MAP_FAILED
        || mmap(area + ARENA_GUARD_BYTES, bytes, access, MAP_SHARED | MAP_FIXED, files[file], 0) == MAP_FAILED)
        area = NULL;
    areas[file] = area;
    reply(area ? as_word(area + ARENA_GUARD_BYTES) : 0, 0);
}

static void start(const int64_t *words)
{
    char *arguments = codir_fetch(words[2]);
    codir_share((int)words[4]);
    codir_begin_run((int)words[0], (size_t)words[1], arguments, (size_t)words[2], (size_t)words[3]);
    free(arguments);
}

static void report_status(void)
{
    int32_t tasks[1 + MAX_WORKERS];
    int count = 0;
    EACH_WORKER(index) {
        codir_task task = CODIR_PEEK(codir_workers[index]->running);
        if (task)
            tasks[count++] = codir_task_index(task);
    }
    codir_flush_printed();
    codir_transfer(true, tasks, count * (int64_t)sizeof *tasks, 0);
    reply(count, codir_is_stalled());
}

static void export_one(void)
{
    codir_frame *frame = codir_export();
    reply(as_word(frame), frame ? codir_task_index(frame->task) : 0);
}

static void accept_results(codir_frame *frame, size_t done_offset, int64_t writes)
{
    struct write next = {0};
    for (int64_t offset = 0; writes-- > 0; offset += (int64_t)sizeof next + next.bytes) {
        if (!codir_transfer(false, &next, sizeof next, offset)
            || !codir_transfer(false, as_pointer(next.address), next.bytes, offset + (int64_t)sizeof next)) {
            codir_self.running = frame->task;
            codir_fault(FAULT_BAD_ADDRESS, next.address);
        }
    }
    codir_accept(frame, done_offset);
    reply(0, 0);
}

static void report_waiting(int64_t count)
{
    int64_t bytes = count * (int64_t)sizeof(struct waiting);
    struct waiting *rows = codir_fetch(bytes);
    codir_count_waiting(rows, (size_t)count);
    codir_transfer(true, rows, bytes, 0);
    free(rows);
    reply(0, 0);
}

static void answer(enum request kind, const int64_t *words)
{
    switch (kind) {
    case REQUEST_MAP: map_file(words[0], (size_t)words[1]); break;
    case REQUEST_START: start(words); break;
    case REQUEST_SHARE: codir_share((int)words[0]); break;
    case REQUEST_STATUS: report_status(); break;
    case REQUEST_EXPORT: export_one(); break;
    case REQUEST_READ: reply(codir_transfer(true, as_pointer(words[0]), words[1], 0), 0); break;
    case REQUEST_ACCEPT: accept_results(as_pointer(words[0]), (size_t)words[1], words[2]); break;
    case REQUEST_GIVE_BACK: codir_give_back(as_pointer(words[0])); break;
    case REQUEST_WAITING: report_waiting(words[0]); break;
    case REQUEST_POPULATE: reply(madvise(as_pointer(words[0]), (size_t)words[1], POPULATE_WRITE), 0); break;
    case REQUEST_OFFLOAD: codir_exports_kernels = true; break;
    default: codir_answer_guest(kind, words);
    }
}

/* The kernel sends this whenever the thread that is our parent ends, which need not be the host's last. */
static void on_hang_up(int unused)
{
    (void)unused;
    if (getppid() != host)
        _exit(1);
}

/* The end of the socket tells as much, unless a fork of the host has kept it open. */
static void die_with_host(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hang_up, .sa_flags = SA_RESTART}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    on_hang_up(0);
}

static int descriptor(const char *text)
{
    int number = atoi(text);
    fcntl(number, F_SETFD, FD_CLOEXEC);
    return number;
}

int main(int count, char **arguments)
{
    if (count != 12) {
        fputs("This is a codelet program, which `demac run` starts.\n", stderr);
        return 2;
    }
    host = atoi(arguments[1]);
    codir_core_count = atoi(arguments[2]);
    codir_memory_limit = strtoull(arguments[3], NULL, 10);
    requests = descriptor(arguments[4]);
    events = descriptor(arguments[5]);
    exchange = descriptor(arguments[6]);
    files[0] = descriptor(arguments[7]);
    files[1] = descriptor(arguments[8]);
    int records = descriptor(arguments[9]);
    codir_mail_socket = descriptor(arguments[10]);
    codir_seed = strtoull(arguments[11], NULL, 10);

    prctl(PR_SET_NAME, "demac-cpu");
    die_with_host();
    codir_catch_faults();
    codir_prepare_bias();
    codir_open_shelf();
    if (codir_map_records)
        codir_map_records(records);
    for (;;) {
        struct message request;
        struct iovec parts[] = {{&request, sizeof request}, {codir_handed_in, sizeof codir_handed_in}};
        ssize_t received = recvmsg(requests, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
        if (received >= (ssize_t)sizeof request)
            answer((enum request)request.kind, request.words);
        else if (received >= 0 || errno != EINTR)
            _exit(0);
    }
}
