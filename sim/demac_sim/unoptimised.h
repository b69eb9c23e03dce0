// The code that runs once, which would take longer to optimise than that saves.
#ifdef __clang__
#pragma clang optimize off
#include "once.h"
#pragma clang optimize on
#else
#pragma GCC push_options
#pragma GCC optimize("O0")
#include "once.h"
#pragma GCC pop_options
#endif
