#include "target/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "model/failure.h"
#include "target/files.h"
#include "target/system.h"

#define PF_FORKNOEXEC 0x40 /* of the kernel's task flags */

int pids_list(int parent, const char *directory, struct pids *pids)
{
	int fd = openat(parent, directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? nullptr : fdopendir(fd);

	if (!entries)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);

		if (number > 0 && !*end)
			*ARRAY_ADD(&pids->all) = (pid_t)number;
	}
	closedir(entries);
	return 0;
}

/* The nth number on a line of a status file, or its last if it has fewer; -1 if it has none. */
static long status_number(const char *status, const char *key, int nth)
{
	const char *cursor = line_value(status, key);
	long number = -1;

	for (char *end; cursor && *cursor == '\t' && nth-- > 0; cursor = end)
		number = strtol(cursor, &end, 10);
	return number;
}

#define LAST_NUMBER 64

/* A file of a thread that still has the address space: the main thread loses it when it exits. */
static const char *live_path(const struct process *process, const char *name, char path[64])
{
	if (process->live_thread == process->pid)
		return name;
	snprintf(path, 64, "/proc/%d/%s", process->live_thread, name);
	return path;
}

char *process_slurp(const struct process *process, const char *name, size_t *size)
{
	char path[64];

	return slurp_at(process->directory, live_path(process, name, path), size);
}

pid_t process_own_thread_id(const struct process *process, pid_t tid)
{
	char name[64], *status;
	pid_t own;

	if (process->own_pid == process->pid)
		return tid;
	snprintf(name, sizeof(name), "task/%d/status", tid);
	status = slurp_at(process->directory, name, nullptr);
	own = status ? (pid_t)status_number(status, "NSpid:", LAST_NUMBER) : -1;
	free(status);
	return own;
}

static void forget_mappings(struct process *process)
{
	ARRAY_FOR_EACH(mapping, &process->mappings)
		free(mapping->path);
	ARRAY_FREE(&process->mappings);
}

/* "start-end rwxp offset major:minor inode    path" */
static void add_mapping(struct process *process, char *line)
{
	struct mapping mapping;
	unsigned int major, minor;

	mapping.start = strtoull(line, &line, 16);
	if (*line != '-')
		return;
	mapping.end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6 || line[3] != 'x')
		return;
	mapping.offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	if (*line != ':')
		return;
	minor = strtoul(line + 1, &line, 16);
	mapping.device = makedev(major, minor);
	mapping.inode = strtoull(line, &line, 10);
	if (!mapping.inode)
		return;
	mapping.path = must_format("%s", line + strspn(line, " "));
	*ARRAY_ADD(&process->mappings) = mapping;
}

static char *read_maps(struct process *process)
{
	char *maps = process_slurp(process, "maps", nullptr);
	struct pids threads = {};

	if ((maps && *maps) || (!maps && errno == EACCES))
		return maps;
	pids_list(process->directory, "task", &threads);
	ARRAY_FOR_EACH(tid, &threads.all) {
		free(maps);
		process->live_thread = *tid;
		maps = process_slurp(process, "maps", nullptr);
		if (maps && *maps)
			break;
	}
	ARRAY_FREE(&threads.all);
	return maps;
}

static int cannot_read(const struct process *process, int error)
{
	if (error == EACCES || error == EPERM)
		return fail(-EPERM,
			    "no right to read process %d: run as root, or with CAP_SYS_PTRACE and "
			    "CAP_DAC_READ_SEARCH",
			    process->pid);
	if (error == ENOENT || error == ESRCH)
		return fail(-ESRCH, "process %d has exited, or is a kernel thread", process->pid);
	return fail(-error, "cannot read process %d: %s", process->pid, strerror(error));
}

/* "tid (name) state ...", where the name may hold anything. Fields count from 1. */
bool process_read_thread(const struct process *process, pid_t tid, struct thread_status *thread)
{
	enum {
		STATE = 3,
		FLAGS = 9,
		USER_TIME = 14,
		SYSTEM_TIME = 15,
		START_TIME = 22
	};
	uint64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK), fields[START_TIME + 1] = {};
	char path[48], *text, *open, *rest;

	snprintf(path, sizeof(path), "task/%d/stat", tid);
	text = slurp_at(process->directory, path, nullptr);
	open = text ? strchr(text, '(') : nullptr;
	rest = open ? strrchr(open, ')') : nullptr;
	if (!rest) {
		free(text);
		return false;
	}
	snprintf(thread->name, sizeof(thread->name), "%.*s", (int)(rest - open - 1), open + 1);
	strsep(&rest, " ");
	for (int field = STATE; field <= START_TIME && rest; field++)
		fields[field] = strtoull(strsep(&rest, " "), nullptr, 10);
	thread->cpu_ns = (fields[USER_TIME] + fields[SYSTEM_TIME]) * tick_ns;
	thread->born_ns = fields[START_TIME] * tick_ns;
	thread->is_fork = fields[FLAGS] & PF_FORKNOEXEC;
	free(text);
	return true;
}

/* Node 24 names its main thread, and with it the process, "MainThread". */
static void read_name(struct process *process)
{
	struct thread_status main_thread;
	char *words = nullptr;

	if (!process_read_thread(process, process->pid, &main_thread))
		return;
	if (strstr(main_thread.name, "MainThread"))
		words = process_slurp(process, "cmdline", nullptr);
	snprintf(process->comm, sizeof(process->comm), "%s",
		 words && *basename(words) ? basename(words) : main_thread.name);
	free(words);
}

int process_refresh(struct process *process)
{
	char *status = slurp_at(process->directory, "status", nullptr);
	char *maps;

	if (!status)
		return cannot_read(process, errno);
	process->uid = status_number(status, "Uid:", 4);
	process->gid = status_number(status, "Gid:", 4);
	process->threads = (int)status_number(status, "Threads:", 1);
	process->own_pid = (pid_t)status_number(status, "NStgid:", LAST_NUMBER);
	if (process->own_pid < 0)
		process->own_pid = process->pid;
	free(status);

	read_name(process);
	maps = read_maps(process);
	if (!maps)
		return cannot_read(process, errno);
	forget_mappings(process);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		add_mapping(process, line);
	free(maps);
	return 0;
}

static int explain_missing(pid_t pid)
{
	char path[64], *status;
	long group;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = slurp_at(AT_FDCWD, path, nullptr);
	group = status ? status_number(status, "Tgid:", 1) : pid;
	free(status);
	if (group != pid)
		return fail(-ESRCH, "%d is a thread of process %ld: use -p %ld", pid, group, group);
	return fail(-ESRCH, "no process has pid %d: `jitsnoop list` shows those with a JIT", pid);
}

static bool is_fork_now(const struct process *process)
{
	struct thread_status main_thread;

	return process_read_thread(process, process->pid, &main_thread) && main_thread.is_fork;
}

static int open_parts(struct process *process)
{
	struct stat namespace;
	char path[64];
	int error;

	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	process->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process->directory < 0 && errno != ENOENT)
		return cannot_read(process, errno);
	/* Reading through the directory afterwards proves that both are of one process. */
	process->pidfd = pidfd_open(process->pid, 0);
	if (process->pidfd < 0 && errno == EMFILE)
		return cannot_read(process, errno);
	if (process->directory < 0 || process->pidfd < 0)
		return explain_missing(process->pid);
	/* These first, so that an exec from here on shows as memory that is gone. */
	process->is_fork = is_fork_now(process);
	process->memory = openat(process->directory, "mem", O_RDONLY | O_CLOEXEC);
	error = process_refresh(process);
	if (error)
		return error;
	if (process->memory < 0 || process->live_thread != process->pid) {
		if (process->memory >= 0)
			close(process->memory);
		process->memory = openat(process->directory, live_path(process, "mem", path),
					 O_RDONLY | O_CLOEXEC);
	}
	if (process->memory < 0)
		return cannot_read(process, errno);
	process->root =
		openat(process->directory, live_path(process, "root", path), O_PATH | O_CLOEXEC);
	if (process->root < 0 ||
	    fstatat(process->directory, live_path(process, "ns/pid", path), &namespace, 0))
		return cannot_read(process, errno);
	/* BPF compares the device in the kernel's own encoding. */
	process->pid_namespace_device = major(namespace.st_dev) << 20 | minor(namespace.st_dev);
	process->pid_namespace_inode = namespace.st_ino;
	return 0;
}

int process_open(pid_t pid, struct process **result)
{
	struct process *process = must_alloc(sizeof(*process));
	int error;

	process->pid = process->live_thread = pid;
	process->pidfd = process->directory = process->memory = process->root = -1;
	error = open_parts(process);
	if (error) {
		process_close(process);
		return error;
	}
	*result = process;
	return 0;
}

void process_close(struct process *process)
{
	if (!process)
		return;
	const int fds[] = {process->pidfd, process->directory, process->memory, process->root};

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	forget_mappings(process);
	free(process);
}

bool process_outlives_main_thread(struct process *process)
{
	char *call = slurp_at(process->directory, "syscall", nullptr);
	struct pids threads = {};

	if (call && strtol(call, nullptr, 10) == SYS_exit)
		pids_list(process->directory, "task", &threads);
	if (threads.all.count > 1)
		process->live_thread = threads.all.items[1];
	free(call);
	ARRAY_FREE(&threads.all);
	return process->live_thread != process->pid;
}

bool process_has_exited(const struct process *process)
{
	struct pollfd exit = {.fd = process->pidfd, .events = POLLIN};

	return poll(&exit, 1, 0) > 0;
}

bool process_memory_is_gone(const struct process *process)
{
	char byte;

	/*
	 * A live address space gives an error at address 0, and a dead one the end of the file.
	 * That of a vfork lives on in its parent.
	 */
	return pread(process->memory, &byte, 1, 0) == 0 ||
	       (process->is_fork && !is_fork_now(process));
}

int process_read(const struct process *process, uint64_t address, void *buffer, size_t size)
{
	return pread(process->memory, buffer, size, (off_t)address) == (ssize_t)size ? 0 : -EFAULT;
}

int process_read_text(const struct process *process, uint64_t address, char *buffer, size_t size)
{
	ssize_t got = pread(process->memory, buffer, size - 1, (off_t)address);

	buffer[got < 0 ? 0 : got] = '\0';
	return got == (ssize_t)size - 1 || (ssize_t)strlen(buffer) < got ? 0 : -EFAULT;
}

int process_open_mapping(const struct process *process, const struct mapping *mapping)
{
	char name[44], path[64];

	snprintf(name, sizeof(name), "map_files/%lx-%lx", mapping->start, mapping->end);
	return reopen_regular(
		openat(process->directory, live_path(process, name, path), O_PATH | O_CLOEXEC));
}

int process_open_file(const struct process *process, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	struct user owner = {.uid = process->uid, .gid = process->gid}, previous;
	char *status = process_slurp(process, "status", nullptr);
	const char *cursor = status ? line_value(status, "Groups:") : nullptr;
	int fd;

	for (char *end; cursor && owner.group_count < GROUP_LIMIT; cursor = end) {
		owner.groups[owner.group_count] = strtoul(cursor, &end, 10);
		if (end == cursor)
			break;
		owner.group_count++;
	}
	free(status);
	fd = rights_assume(&owner, &previous);
	if (fd)
		return fd;
	fd = reopen_regular((int)syscall(SYS_openat2, process->root, path, &how, sizeof(how)));
	rights_restore(&previous);
	return fd;
}
