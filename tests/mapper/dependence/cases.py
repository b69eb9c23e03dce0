"""Small loops, all in one parsed program."""

from demac_mapper.meta.project import Project

C_PRELUDE = """
typedef unsigned long size_t;
void *memset(void *, int, size_t), *memcpy(void *, const void *, size_t);
float fmaxf(float, float), fabsf(float);
int rand(void);
struct point { float x, y; };
struct stats { int count, most; };
struct item { float *data; struct item *next; int size; };
union word { int i; float f; };
int A[100][100], V[1000], total, calls;
static int least(int x, int y) { return x < y ? x : y; }
static void put(float *to, float x) { *to = x; }
static void split(float x, float *low, float *high) { *low = x - 1; *high = x + 1; }
static int counted(int x) { calls++; return x; }
static int fib(int x) { return x < 2 ? x : fib(x - 1) + fib(x - 2); }
static void wipe(float *to, int k) { if (k) { to[k] = 0; wipe(to, k - 1); } }
static void exchange(float **x, float **y) { float *kept = *x; *x = *y; *y = kept; }
"""

C_PARAMETERS = (
    "int n, int m, int k, unsigned un, unsigned um, size_t zn, size_t zm, float s, float t, int c, int w, "
    "float *restrict a, float *restrict b, int *restrict h, const int *restrict idx, float (*restrict M)[m], "
    "const unsigned char *restrict bytes, struct point *restrict pts, "
    "float *p, float *q, int *ip, char *cp, float **rows, struct item *items, volatile int *port"
)

CPP_PRELUDE = "#include <algorithm>\n#include <vector>\nusing std::vector;\n"

CPP_PARAMETERS = "vector<float> &v, vector<vector<float>> &grid, int n, int m, float s, int c"


def functions_for(bodies, *, cpp=False, prelude=""):
    """A function for each body, by that body. Nothing calls them, so their pointers may be anything."""
    start, parameters = (CPP_PRELUDE, CPP_PARAMETERS) if cpp else (C_PRELUDE, C_PARAMETERS)
    text = (
        start
        + prelude
        + "".join(f"void case_{n}({parameters}) {{ {body} }}\n" for n, body in enumerate(bodies))
    )
    found = {each.name: each for each in Project(texts={"cases.cpp" if cpp else "cases.c": text}).functions}
    return {body: found[f"case_{n}"] for n, body in enumerate(bodies)}


def loops_of(function):
    return list(function.walk("Loop"))
