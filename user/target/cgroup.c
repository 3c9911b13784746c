#include "target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/failure.h"
#include "target/files.h"

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12

static bool lists(const char *list, const char *word)
{
	char *padded = must_format(",%s,", list), *wanted = must_format(",%s,", word);
	bool found = strstr(padded, wanted);

	free(padded);
	free(wanted);
	return found;
}

/* The process's cgroup under a controller of version 1, or under "" for version 2. Free it. */
static char *cgroup_path(const struct process *process, const char *controller)
{
	char *text = process_slurp(process, "cgroup", nullptr), *path = nullptr;

	for (char *rest = text, *line; !path && (line = strsep(&rest, "\n"));) {
		const char *controllers = (strsep(&line, ":"), strsep(&line, ":"));

		if (line && lists(controllers, controller))
			path = must_format("%s", line);
	}
	free(text);
	return path;
}

bool container_name(const struct process *process, char *name, size_t size)
{
	char *text = process_slurp(process, "cgroup", nullptr), *path;
	struct stat ours;

	*name = '\0';
	/* Docker, Podman, containerd and CRI-O put the id in the path, the innermost last. */
	for (const char *at = text; at && *at; at++) {
		size_t digits = strspn(at, "0123456789abcdef");

		if (digits == CONTAINER_ID_LENGTH)
			snprintf(name, size, "%.*s", SHORT_ID_LENGTH, at);
		at += digits ? digits - 1 : 0;
	}
	free(text);
	if (*name || stat("/proc/self/ns/pid", &ours) ||
	    ours.st_ino == process->pid_namespace_inode)
		return *name;

	/* runc and crun name the cgroup after the container. */
	path = cgroup_path(process, "pids");
	if (!path)
		path = cgroup_path(process, "");
	if (path && *basename(path) && strcmp(basename(path), "..") != 0)
		snprintf(name, size, "%s", basename(path));
	else
		snprintf(name, size, "pidns-%lu", process->pid_namespace_inode);
	free(path);
	return true;
}

struct cpu_hierarchy {
	char directory[PATH_MAX];
	const char *controller;
};

static const struct cpu_hierarchy *cpu_hierarchy(void)
{
	static struct cpu_hierarchy found;
	FILE *mounts = found.controller ? nullptr : setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		bool first = !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "cpu");

		if (first || (!found.controller && !strcmp(mount->mnt_type, "cgroup2"))) {
			snprintf(found.directory, sizeof(found.directory), "%s", mount->mnt_dir);
			found.controller = first ? "cpu" : "";
		}
	}
	if (mounts)
		endmntent(mounts);
	return found.controller ? &found : nullptr;
}

static bool has_quota(int directory, const struct cpu_hierarchy *hierarchy)
{
	char *quota = slurp_at(directory, *hierarchy->controller ? "cpu.cfs_quota_us" : "cpu.max",
			       nullptr);
	bool limited = quota && strtol(quota, nullptr, 10) > 0;

	free(quota);
	return limited;
}

static int open_cgroup(const struct cpu_hierarchy *hierarchy, const char *path)
{
	char *whole = must_format("%s%s", hierarchy->directory, path);
	int directory = open(whole, O_PATH | O_DIRECTORY | O_CLOEXEC);

	free(whole);
	return directory;
}

int cgroup_open_cpu(const struct process *process)
{
	const struct cpu_hierarchy *hierarchy = cpu_hierarchy();
	char *path = hierarchy ? cgroup_path(process, hierarchy->controller) : nullptr;
	/* One outside our cgroup namespace is out of reach. */
	int chosen = path && strncmp(path, "/..", 3) != 0 ? open_cgroup(hierarchy, path) : -1;
	bool found = chosen < 0 || has_quota(chosen, hierarchy);

	for (char *slash; !found && (slash = strrchr(path, '/'));) {
		int above = (*slash = '\0', open_cgroup(hierarchy, path));

		found = above >= 0 && has_quota(above, hierarchy);
		if (above >= 0)
			close(found ? chosen : above);
		if (found)
			chosen = above;
	}
	free(path);
	return chosen;
}

int cgroup_throttled_ns(int directory, uint64_t *nanoseconds)
{
	char *text = directory < 0 ? nullptr : slurp_at(directory, "cpu.stat", nullptr);
	const char *value;

	if (!text)
		return -ENOENT;
	/* Without the CPU controller there is neither line, and no quota. */
	if ((value = line_value(text, "throttled_usec ")))
		*nanoseconds = strtoull(value, nullptr, 10) * 1000;
	else
		*nanoseconds = strtoull(line_value(text, "throttled_time ") ?: "0", nullptr, 10);
	free(text);
	return 0;
}

static bool add_members(const char *directory, struct pids *pids)
{
	char *path = must_format("%s/cgroup.procs", directory);
	char *text = slurp_at(AT_FDCWD, path, nullptr);
	bool found = text;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (strtol(line, nullptr, 10) > 0)
			*ARRAY_ADD(&pids->all) = (pid_t)strtol(line, nullptr, 10);
	free(text);
	free(path);
	return found;
}

int cgroup_members(const char *path, struct pids *pids)
{
	char *under = must_format("/sys/fs/cgroup/%s", path);
	char *roots[] = {add_members(path, pids) ? (char *)path : nullptr, nullptr};
	FTS *tree;

	if (!roots[0] && add_members(under, pids))
		roots[0] = under;
	tree = roots[0] ? fts_open(roots, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
				   nullptr)
			: nullptr;
	free(under);
	if (!tree)
		return fail(-ENOENT, "%s is not a cgroup: give a directory under /sys/fs/cgroup",
			    path);
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D && entry->fts_level > 0)
			add_members(entry->fts_path, pids);
	fts_close(tree);
	return 0;
}
