/* Preloaded into a trial. What the program writes goes under $DEMAC_TRIAL, and it reads that back from there.
 *
 * `written/` and `removed/` mirror the file system. This guards against accidents, and not against malice:
 * it sees only the C library's usual functions. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST = 2 * PATH_MAX, MOST_BYTES = 0x7fffffff };

#define REAL(function) ((__typeof__(function) *)demac_next(#function))

struct twins {
    char real[LONGEST], written[LONGEST], removed[LONGEST];
    bool is_spared;
};

void *demac_next(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

static const char *root(void)
{
    static char kept[PATH_MAX / 2];
    const char *given = kept[0] ? NULL : getenv("DEMAC_TRIAL");
    if (given)
        snprintf(kept, sizeof kept, "%s", given);
    return kept;
}

static int raw_open(const char *path, int flags, mode_t mode)
{
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

/* S_IFREG and so on, or 0 if nothing is there. */
static mode_t kind_of(const char *path)
{
    struct stat about;
    return fstatat(AT_FDCWD, path, &about, 0) ? 0 : about.st_mode & S_IFMT;
}

__attribute__((constructor)) static void capture(int count, char **words)
{
    for (int stream = 1; stream <= 2; stream++) {
        char path[LONGEST];
        snprintf(path, sizeof path, "%s/%s", root(), stream == 1 ? "stdout" : "stderr");
        int file = raw_open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
        if (file < 0)
            return; /* the program has started this one */
        dup2(file, stream);
        close(file);
    }
    struct rlimit size;
    if (!getrlimit(RLIMIT_FSIZE, &size) && size.rlim_cur > MOST_BYTES)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_BYTES, size.rlim_max});
    if (count > 0 && getenv("DEMAC_TRIAL_NAME"))
        words[0] = getenv("DEMAC_TRIAL_NAME");
}

static bool is_under(const char *path, const char *folder)
{
    return folder && !strncmp(path, folder, strlen(folder));
}

/* False for what is used as it is: a device, a pipe, or a tool's cache under $DEMAC_TRIAL_SPARED. */
static bool find(int folder, const char *path, struct twins *t)
{
    char link[32], base[PATH_MAX] = "", real[LONGEST] = "";
    t->is_spared = false;
    if (!path || !*path || strlen(path) >= PATH_MAX / 2 || !strncmp(path, "/proc/", 6))
        return false;
    snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", folder);
    if (*path != '/' && readlink(link, base, sizeof base - 1) < 0)
        return false;
    snprintf(t->real, sizeof t->real, "%s/%s", base, path);
    for (char *rest, *part = strtok_r(t->real, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
        if (!strcmp(part, "..") && *real)
            *strrchr(real, '/') = 0;
        else if (strcmp(part, ".") && strcmp(part, "..")) {
            strcat(strcat(real, "/"), part);
            if (strncmp(real, "/dev/", 5) && realpath(real, base))
                strcpy(real, strcmp(base, "/") ? base : "");
        }
    strcpy(t->real, real);
    strcat(strcat(strcpy(t->written, root()), "/written"), real);
    strcat(strcat(strcpy(t->removed, root()), "/removed"), real);
    mode_t kind = kind_of(real);
    bool is_stream = !strncmp(real, "/dev/std", 8) || !strncmp(real, "/dev/fd/", 8);
    t->is_spared = is_under(real, root()) || is_under(real, getenv("DEMAC_TRIAL_SPARED"));
    return !is_stream && !t->is_spared && (!kind || kind == S_IFREG || kind == S_IFDIR);
}

/* Where the program sees a path now. */
static const char *seen(const struct twins *t)
{
    mode_t own = kind_of(t->written);
    bool is_ours = own == S_IFREG || (own && !kind_of(t->real)) || kind_of(t->removed) == S_IFREG;
    return is_ours ? t->written : t->real;
}

static void make_parents(char *path)
{
    for (char *slash = path + strlen(root()); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdirat(AT_FDCWD, path, 0700);
    }
}

static const char *for_writing(struct twins *t, bool creates, bool is_kept)
{
    const char *now = seen(t);
    mode_t kind = kind_of(now);
    char *slash = strrchr(t->real, '/');
    if (kind == S_IFDIR || !slash)
        return now;
    *slash = 0;
    bool has_folder = slash == t->real || kind_of(t->real) == S_IFDIR;
    *slash = '/';
    if (has_folder && (kind || creates))
        make_parents(t->written);
    if (kind && now == t->real) {
        int from = raw_open(t->real, O_RDONLY, 0), to = raw_open(t->written, O_WRONLY | O_CREAT, 0600);
        while (is_kept && sendfile(to, from, NULL, 1 << 20) > 0)
            ;
        close(from);
        close(to);
    }
    return t->written;
}

static const char *redirected(int folder, const char *path, int flags, struct twins *t)
{
    int before = errno;
    if ((flags & O_TMPFILE) != O_TMPFILE && find(folder, path, t)) {
        bool writes = flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
        const char *now = writes ? for_writing(t, flags & O_CREAT, !(flags & O_TRUNC)) : seen(t);
        path = now == t->real ? path : now;
    }
    errno = before;
    return path;
}

static int flags_of(const char *mode)
{
    return *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : strchr(mode, '+') ? O_RDWR : O_RDONLY;
}

#define OPENER(name, folder, ...)                                                                              \
    int name(__VA_ARGS__, int flags, ...)                                                                      \
    {                                                                                                          \
        struct twins t;                                                                                        \
        va_list rest;                                                                                          \
        va_start(rest, flags);                                                                                 \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;          \
        va_end(rest);                                                                                          \
        return syscall(SYS_openat, folder, redirected(folder, path, flags, &t), flags, mode);                  \
    }

OPENER(open, AT_FDCWD, const char *path)
OPENER(open64, AT_FDCWD, const char *path)
OPENER(openat, folder, int folder, const char *path)
OPENER(openat64, folder, int folder, const char *path)

#define PASSED(type, name, parameters, flags, ...)                                                             \
    type name parameters                                                                                       \
    {                                                                                                          \
        struct twins t;                                                                                        \
        return REAL(name)(redirected(AT_FDCWD, path, flags, &t), __VA_ARGS__);                                 \
    }

PASSED(FILE *, fopen, (const char *path, const char *mode), flags_of(mode), mode)
PASSED(FILE *, fopen64, (const char *path, const char *mode), flags_of(mode), mode)
PASSED(FILE *, freopen, (const char *path, const char *mode, FILE *file), flags_of(mode), mode, file)
PASSED(FILE *, freopen64, (const char *path, const char *mode, FILE *file), flags_of(mode), mode, file)
PASSED(int, creat, (const char *path, mode_t mode), O_CREAT | O_TRUNC, mode)
PASSED(int, creat64, (const char *path, mode_t mode), O_CREAT | O_TRUNC, mode)
PASSED(int, truncate, (const char *path, off_t length), O_RDWR, length)
PASSED(int, chmod, (const char *path, mode_t mode), O_RDWR, mode)
PASSED(int, mkdir, (const char *path, mode_t mode), O_CREAT, mode)
PASSED(int, access, (const char *path, int mode), O_RDONLY, mode)
PASSED(int, stat, (const char *path, struct stat *about), O_RDONLY, about)
PASSED(int, stat64, (const char *path, struct stat64 *about), O_RDONLY, about)
PASSED(int, lstat, (const char *path, struct stat *about), O_RDONLY, about)

int unlinkat(int folder, const char *path, int flags)
{
    struct twins t;
    if (!find(folder, path, &t))
        return t.is_spared ? syscall(SYS_unlinkat, folder, path, flags) : 0;
    mode_t kind = kind_of(seen(&t));
    if (!kind)
        return errno = ENOENT, -1;
    syscall(SYS_unlinkat, AT_FDCWD, t.written, kind == S_IFDIR ? AT_REMOVEDIR : 0);
    if (kind_of(t.real) == S_IFREG) {
        make_parents(t.removed);
        close(raw_open(t.removed, O_WRONLY | O_CREAT, 0600));
    }
    return 0;
}

int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

int remove(const char *path)
{
    return unlinkat(AT_FDCWD, path, kind_of(path) == S_IFDIR ? AT_REMOVEDIR : 0);
}

int rmdir(const char *path)
{
    return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

int rename(const char *from, const char *to)
{
    struct twins a, b;
    bool is_ours = find(AT_FDCWD, from, &a) & find(AT_FDCWD, to, &b);
    if (a.is_spared && b.is_spared)
        return renameat(AT_FDCWD, from, AT_FDCWD, to);
    if (!is_ours || kind_of(a.real) == S_IFDIR)
        return errno = EXDEV, -1;
    if (!kind_of(seen(&a)))
        return errno = ENOENT, -1;
    const char *own = for_writing(&a, false, true);
    if (renameat(AT_FDCWD, own, AT_FDCWD, for_writing(&b, true, true)))
        return -1;
    if (strcmp(a.real, b.real))
        unlink(from);
    return 0;
}
