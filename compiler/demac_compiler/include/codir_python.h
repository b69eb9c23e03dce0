/* What the C that is generated from Python calls: Python's and NumPy's arithmetic, indices, storage and text.
 *
 * Whatever would raise an exception is a fault in the checking mode. Where going on would give a wrong answer
 * to a program that Python runs, or would trap, it is a fault in every mode. */
#ifndef CODIR_PYTHON_H
#define CODIR_PYTHON_H

#include <assert.h>
#include <codir_waits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined CODIR_CHECKS && CODIR_CHECKS
#define CODIR_PY_CHECKS 1
#else
#define CODIR_PY_CHECKS 0
#endif

/* A function that can fault takes the user's place as its last parameters. */
#define CODIR_PY_HERE __FILE__, __LINE__
#define CODIR_PY_PLACE const char *file, int line
#define CODIR_PY_RAISE_IF(condition, text) (__builtin_expect(!!(condition), 0) ? codir_py_raise(text, file, line) : (void)0)
#define CODIR_PY_CHECK(condition, text) CODIR_PY_RAISE_IF(CODIR_PY_CHECKS && !(condition), text)

static inline _Noreturn void codir_py_raise(const char *text, CODIR_PY_PLACE) { __assert_fail(text, file, line, ""); }
static inline void codir_py_raise_if(_Bool condition, const char *text, CODIR_PY_PLACE) { CODIR_PY_RAISE_IF(condition, text); }

#include "codir_python_arrays.h"
#include "codir_python_memory.h"
#include "codir_python_numbers.h"
#include "codir_python_text.h"

#endif
