/* Running OpenCL kernels, on the device that DEMAC_OPENCL_DEVICE names, or else the first. */
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#include "demac_cl.h"

#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAILED = 70, MAX_DEVICES = 64, MAX_PIECES = 256, MAX_COPIED_BYTES = 64 << 20 };

struct argument {
    union {
        cl_mem buffer;
        char bytes[8];
    } value;
    size_t size, result_size;
    int is_buffer;
    void *result;
};

struct demac_cl_run {
    struct demac_cl_code *code;
    struct argument *arguments;
    cl_uint count;
};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct demac_cl_run current;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static _Noreturn void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", current.code->path);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    _exit(FAILED); /* what `exit` runs might call a kernel */
}

static const char *name_of(cl_int status)
{
#define NAMED(error) case error: return " (" #error ")";
    switch (status) {
        NAMED(CL_DEVICE_NOT_AVAILABLE)
        NAMED(CL_COMPILER_NOT_AVAILABLE)
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        NAMED(CL_OUT_OF_RESOURCES)
        NAMED(CL_OUT_OF_HOST_MEMORY)
        NAMED(CL_INVALID_VALUE)
        NAMED(CL_INVALID_BUILD_OPTIONS)
        NAMED(CL_INVALID_KERNEL_NAME)
        NAMED(CL_INVALID_ARG_INDEX)
        NAMED(CL_INVALID_ARG_SIZE)
        NAMED(CL_INVALID_KERNEL_ARGS)
        NAMED(CL_INVALID_WORK_GROUP_SIZE)
        NAMED(CL_INVALID_BUFFER_SIZE)
    }
    return "";
}

static void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS)
        fail("%s failed with OpenCL error %d%s", call, status, name_of(status));
}

#define CHECK(function, ...) check(function(__VA_ARGS__), #function)

static void *resized(void *block, size_t size)
{
    if (!(block = realloc(block, size)))
        fail("out of memory");
    return block;
}

static cl_device_id chosen_device(void)
{
    const char *wanted = getenv("DEMAC_OPENCL_DEVICE");
    cl_platform_id platforms[MAX_DEVICES];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_DEVICES, platforms, &platform_count) != CL_SUCCESS || !platform_count)
        fail("there is no OpenCL platform");
    for (cl_uint p = 0; p < platform_count && p < MAX_DEVICES; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        cl_int status = clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
        if (status == CL_DEVICE_NOT_FOUND)
            continue;
        check(status, "clGetDeviceIDs");
        for (cl_uint d = 0; d < count && d < MAX_DEVICES; d++) {
            char name[1024];
            CHECK(clGetDeviceInfo, devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (!wanted || strstr(name, wanted))
                return devices[d];
        }
    }
    if (wanted)
        fail("no OpenCL device has `%s` in its name", wanted);
    fail("there is no OpenCL device");
}

static void open_device(void)
{
    cl_int status;
    device = chosen_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
}

static char *text_of(const char *name)
{
    char path[8192] = "";
    if (readlink("/proc/self/exe", path, sizeof path - strlen(name) - 1) < 0)
        fail("cannot find the program's folder: %s", strerror(errno));
    strcpy(strrchr(path, '/') + 1, name);
    FILE *file = fopen(path, "rb");
    char *text = NULL;
    size_t room = 0;
    if (!file || getdelim(&text, &room, '\0', file) < 0)
        fail("cannot read %s: %s", path, file && feof(file) ? "it is empty" : strerror(errno));
    fclose(file);
    return text;
}

static cl_program compiled(const char *path)
{
    cl_int status;
    char *text = text_of(path);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&text, NULL, &status);
    check(status, "clCreateProgramWithSource");
    free(text);

    cl_device_fp_config floats;
    CHECK(clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    int can_round = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    const char *options = can_round ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2 -w";
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
        size_t size;
        CHECK(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *log = resized(NULL, size + 1);
        CHECK(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        fail("it does not compile:\n%.*s", (int)size, log);
    }
    check(status, "clBuildProgram");
    return program;
}

struct demac_cl_run *demac_cl_begin(struct demac_cl_code *code)
{
    pthread_mutex_lock(&turn);
    current = (struct demac_cl_run){.code = code};
    if (!queue)
        open_device();
    if (!code->program)
        code->program = compiled(code->path);
    return &current;
}

static struct argument *add(struct demac_cl_run *run, const void *value, size_t size)
{
    run->arguments = resized(run->arguments, (run->count + 1) * sizeof *run->arguments);
    struct argument *added = &run->arguments[run->count++];
    *added = (struct argument){.size = size};
    memcpy(&added->value, value, size);
    return added;
}

void demac_cl_value(struct demac_cl_run *run, const void *value, unsigned long size)
{
    add(run, value, size);
}

void demac_cl_number(struct demac_cl_run *run, long long number)
{
    add(run, &number, sizeof(cl_long));
}

static struct argument *add_buffer(struct demac_cl_run *run, size_t size, void *contents)
{
    cl_int status;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (contents ? CL_MEM_COPY_HOST_PTR : 0);
    cl_mem buffer = clCreateBuffer(context, flags, size ? size : 1, contents, &status);
    check(status, "clCreateBuffer");
    struct argument *added = add(run, &buffer, sizeof buffer);
    added->is_buffer = 1;
    return added;
}

void demac_cl_section(struct demac_cl_run *run, const void *base, long long first, long long length,
                      unsigned long size, enum demac_cl_access access)
{
    if (!base) {
        add(run, &(cl_mem){NULL}, sizeof(cl_mem));
        return;
    }
    size_t bytes = length > 0 ? length * size : 0;
    char *start = bytes ? (char *)base + first * (long long)size : NULL;
    struct argument *added = add_buffer(run, bytes, access & DEMAC_CL_IN ? start : NULL);
    added->result = access & DEMAC_CL_OUT ? start : NULL;
    added->result_size = bytes;
}

void demac_cl_scratch(struct demac_cl_run *run, long long length, unsigned long size)
{
    add_buffer(run, length > 0 ? length * size : 0, NULL);
}

void demac_cl_launch(struct demac_cl_run *run, const char *name, long long items, unsigned long group)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(run->code->program, name, &status);
    check(status, "clCreateKernel");
    for (cl_uint k = 0; k < run->count; k++)
        CHECK(clSetKernelArg, kernel, k, run->arguments[k].size, &run->arguments[k].value);
    size_t most;
    CHECK(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    size_t local = group < most ? group : most, global = (items + local - 1) / local * local;
    CHECK(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    CHECK(clReleaseKernel, kernel);
}

void demac_cl_end(struct demac_cl_run *run)
{
    CHECK(clFinish, queue);
    for (struct argument *each = run->arguments; each < run->arguments + run->count; each++) {
        cl_mem buffer = each->value.buffer;
        if (each->result)
            CHECK(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, each->result_size, each->result, 0, NULL, NULL);
        if (each->is_buffer)
            CHECK(clReleaseMemObject, buffer);
    }
    free(run->arguments);
    pthread_mutex_unlock(&turn);
}

long long demac_cl_pieces(long long count, long long bytes)
{
    long long most = bytes > MAX_COPIED_BYTES / MAX_PIECES ? MAX_COPIED_BYTES / bytes : MAX_PIECES;
    return count < most ? count : most > 1 ? most : 1;
}
