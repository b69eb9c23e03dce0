/* The mutex of the heap and of large atomic objects. */
#include "firmware.h"

void codir_mutex_lock(uint32_t *mutex)
{
    for (;;) {
        SHIELD(1);
        if (!word_swap(mutex, 1))
            return;
        SHIELD(0);
        /* Plain loads leave the memory free for the holder. */
        while (*(volatile uint32_t *)mutex)
            ;
    }
}

void codir_mutex_unlock(uint32_t *mutex)
{
    word_swap(mutex, 0);
    SHIELD(0);
}
