// run: kinds {"mode": 2, "flag": true, "letter": 97, "big": 9007199254740993, "scale": 0.5} -> {"odd": true, "upper": 65, "wide": -9007199254740993, "half": 1.25, "next": 7, "bytes": [254, 255, 0], "top": 18446744073709551615} tps=1
/* Every kind of scalar, on its way in and out. */
#include <codir.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { OFF, SLOW = 2, FAST = 7 } speed;
typedef double real;
typedef real *real_pointer;

#pragma codir tp in(mode, flag, done) out(odd, upper, wide, half, next) out(bytes[0:mode + flag], top)
void kinds(speed mode, bool flag, char letter, int64_t big, const float scale, bool *odd, char *upper,
           int64_t *wide, real_pointer half, speed *next, uint8_t *const bytes, uint64_t *top,
           const codir_slot done)
{
    *odd = big & 1;
    *upper = letter - 'a' + 'A';
    *wide = -big;
    *half = 2.5 * scale;
    switch (mode) {
    case SLOW:
        *next = FAST;
        break;
    default:
        *next = OFF;
    }
    for (unsigned i = 0; i < mode + flag; i++)
        bytes[i] = 254 + i;
    SYNC(UINT64_MAX, top, done);
}
