/* Preloaded into the tests' sshd, to give it one ordinary account whose home is a temporary folder.
 *
 * The real user's home and login scripts then play no part. And an sshd that does not take itself for root
 * needs no `sshd` user and no /var/empty, so the tests change nothing outside their folder. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ID = 4321 };

static struct passwd *account(void)
{
    static struct passwd entry = {
        .pw_name = "board", .pw_passwd = "x", .pw_uid = ID, .pw_gid = ID, .pw_gecos = "", .pw_shell = "/bin/sh",
    };
    entry.pw_dir = getenv("ACCOUNT_HOME");
    return &entry;
}

uid_t getuid(void) { return ID; }
uid_t geteuid(void) { return ID; }
struct passwd *getpwuid(uid_t id) { return id == ID ? account() : NULL; }
struct passwd *getpwnam(const char *name) { return strcmp(name, "board") ? NULL : account(); }
