/* Old C, in a second source. */
#include "demac_kernels.h"

static factor = 2;

float twice(float value)
{
    float result;
    demac_scale(&value, &result, 1, factor);
    return result;
}
