/* The words of a procedure that waits. The cutting pass replaces each, so nothing defines them. */
#ifndef CODIR_WAITS_H
#define CODIR_WAITS_H

#include <codir.h>

extern const codir_slot codir_join;
void codir_wait(void);
void codir_return(); /* (value, pointer) */

/* A slot that holds one signal back. Each time that it has had all, it signals `codir_relay_to`. */
extern const codir_slot codir_relay;
extern codir_slot codir_relay_to;

#endif
