/* Opening and reading files that another user controls, or on another user's behalf. */
#ifndef JITSNOOP_FILES_H
#define JITSNOOP_FILES_H

#include <stddef.h>
#include <sys/types.h>

#define GROUP_LIMIT 256

struct user {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t groups[GROUP_LIMIT];
};

/* The user who called sudo; false if we do not run under it. */
bool user_behind_sudo(struct user *user);

/* Until rights_restore(), this thread uses files as that user. */
int rights_assume(const struct user *user, struct user *previous);
void rights_restore(const struct user *previous);

/* Opens for reading what an O_PATH descriptor leads to, if it is a regular file. Closes that. */
int reopen_regular(int path_fd);

/* A whole file of up to 64 MiB with a NUL after it, or nullptr with errno. `size` may be nullptr.
 */
char *slurp_at(int directory, const char *name, size_t *size);

/* What follows `key` at the start of a line, or nullptr. */
const char *line_value(const char *text, const char *key);

#endif
