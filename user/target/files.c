#include "target/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/array.h"

#define SLURP_LIMIT (64 << 20)

static bool number_from_environment(const char *name, unsigned int *number)
{
	const char *text = getenv(name);
	char *end;

	if (!text || !*text)
		return false;
	*number = strtoul(text, &end, 10);
	return !*end;
}

bool user_behind_sudo(struct user *user)
{
	const char *name = getenv("SUDO_USER");

	if (geteuid() || !number_from_environment("SUDO_UID", &user->uid) || !user->uid ||
	    !number_from_environment("SUDO_GID", &user->gid))
		return false;
	user->group_count = GROUP_LIMIT;
	if (!name || getgrouplist(name, user->gid, user->groups, &user->group_count) < 0)
		user->group_count = 0;
	return true;
}

/* libc's setgroups() would change every thread. */
static bool rights_set(const struct user *user)
{
	bool grouped = !syscall(SYS_setgroups, user->group_count, user->groups);

	setfsgid(user->gid);
	setfsuid(user->uid);
	return grouped && (uid_t)setfsuid(-1) == user->uid && (gid_t)setfsgid(-1) == user->gid;
}

int rights_assume(const struct user *user, struct user *previous)
{
	previous->uid = geteuid();
	previous->gid = getegid();
	previous->group_count = getgroups(GROUP_LIMIT, previous->groups);
	if (previous->group_count < 0)
		return -errno;
	if (user->uid == previous->uid || rights_set(user))
		return 0;
	rights_set(previous);
	return -EPERM;
}

void rights_restore(const struct user *previous)
{
	int error = errno;

	if ((uid_t)setfsuid(-1) != previous->uid)
		rights_set(previous);
	errno = error;
}

int reopen_regular(int path_fd)
{
	struct stat status;
	char path[32];
	int fd = -EINVAL;

	if (path_fd < 0)
		return -errno;
	if (!fstat(path_fd, &status) && S_ISREG(status.st_mode)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(path_fd);
	return fd;
}

char *slurp_at(int directory, const char *name, size_t *size)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	size_t capacity = 4096, used = 0;
	ssize_t got;
	char *text;
	int error;

	if (fd < 0)
		return nullptr;
	text = must_resize(nullptr, capacity, 1);
	while ((got = read(fd, text + used, capacity - used - 1)) > 0) {
		used += got;
		if (used > SLURP_LIMIT)
			break;
		if (capacity - used < 1024) {
			capacity *= 2;
			text = must_resize(text, capacity, 1);
		}
	}
	error = got > 0 ? EFBIG : errno;
	close(fd);
	if (got) {
		free(text);
		errno = error;
		return nullptr;
	}
	text[used] = '\0';
	if (size)
		*size = used;
	return text;
}

const char *line_value(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, key, length))
			return line + length;
	}
	return nullptr;
}
