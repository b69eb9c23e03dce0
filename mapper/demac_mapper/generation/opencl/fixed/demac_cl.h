/* Running OpenCL kernels. Any failure is reported on stderr, and ends the program with status 70. */
#ifndef DEMAC_CL_H
#define DEMAC_CL_H

/* A file of OpenCL C, by its path from the program's folder. It is compiled when it is first run. */
struct demac_cl_code {
    const char *path;
    void *program;
};

enum demac_cl_access { DEMAC_CL_IN = 1, DEMAC_CL_OUT = 2, DEMAC_CL_INOUT = 3 };

/* One call: its arguments in order, then launches that all take them. Threads take turns. */
struct demac_cl_run *demac_cl_begin(struct demac_cl_code *code);

void demac_cl_value(struct demac_cl_run *run, const void *value, unsigned long size);
void demac_cl_number(struct demac_cl_run *run, long long number);

/* A buffer with `length` elements of `size` bytes, from `base[first]`. A null pointer stays null. */
void demac_cl_section(struct demac_cl_run *run, const void *base, long long first, long long length,
                      unsigned long size, enum demac_cl_access access);

/* A buffer that only the device sees. */
void demac_cl_scratch(struct demac_cl_run *run, long long length, unsigned long size);

/* `items` is rounded up to whole groups. */
void demac_cl_launch(struct demac_cl_run *run, const char *name, long long items, unsigned long group);

/* Waits, and copies the results back. */
void demac_cl_end(struct demac_cl_run *run);

/* How many pieces to cut `count` iterations into, if each needs `bytes` of its own. No device changes it. */
long long demac_cl_pieces(long long count, long long bytes);

#endif
