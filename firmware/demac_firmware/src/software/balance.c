/* How a core whose queues are empty gets work, and how the end of a run is found.
 *
 * Only a core itself adds to its queues. So once every core has run out of work, no task is left. */
#include "scheduler.h"

/* Work that took fewer cycles than this was hardly worth the steal. */
enum { BRIEF = 2048 };

/* The core asks for twice as much if what it last got was brief, and otherwise for one task. */
static inline unsigned go_idle(void)
{
    codir_self->running = NULL;
    codir_note(CODIR_NOTE_IDLE);
    unsigned appetite = CYCLES_LOW - codir_self->stolen_at < BRIEF ? 2 * codir_self->appetite : 1;
    return codir_self->appetite = appetite < MOST_STOLEN ? appetite : MOST_STOLEN;
}

/* A self-scheduling core steals. It counts as active while it tries, as its victim may run out at once. */
HOT void codir_seek_work(void *anchor)
{
    (void)anchor;
    unsigned appetite = go_idle(), *active = &worker_of(0)->active;
    bool is_active = true;
    for (codir_worker *victim = codir_self->victim;; victim = after(victim)) {
        if (has_work(victim)) {
            if (!is_active)
                word_add(active, 1);
            is_active = true;
            loot work = codir_try_steal(victim, appetite);
            if (work) {
                codir_self->victim = victim;
                codir_run_stolen(work);
                return;
            }
        } else if (is_active) {
            is_active = false;
            if (word_add(active, -1) == 1)
                FINISHED = 1;
        }
    }
}

/* With a dedicated core, the others ask it for work, and wait without using the network. */
HOT void codir_await_work(void *anchor)
{
    (void)anchor;
    codir_self->mail = 0;
    worker_of(0)->hungry[codir_core_of(codir_self)] = go_idle();
    while (!codir_self->mail)
        ;
    /* The load that saw it arrive may have seen only some of its bits. */
    codir_run_stolen(codir_self->mail);
}

/* The dedicated core moves the oldest tasks of busy cores to those that are hungry. */
void codir_deal_work(void)
{
    volatile unsigned char *hungry = codir_self->hungry;
    unsigned cores = codir_machine.cores, giver = 1;
    codir_note(CODIR_NOTE_IDLE);
    for (;;) {
        unsigned waiting = 0;
        for (unsigned taker = 1; taker < cores; taker++) {
            if (!hungry[taker])
                continue;
            loot work = 0;
            if (!hungry[giver] && has_work(worker_of(giver))) {
                codir_note(CODIR_NOTE_WAKE);
                work = codir_try_steal(worker_of(giver), hungry[taker]);
                if (work) {
                    hungry[taker] = 0;
                    worker_of(taker)->mail = work;
                }
                codir_note(CODIR_NOTE_IDLE);
            }
            if (!work) {
                waiting++;
                giver = giver + 1 < cores ? giver + 1 : 1;
            }
        }
        if (waiting == cores - 1)
            FINISHED = 1;
    }
}
