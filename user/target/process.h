/* A live process: its identity, its mappings and its memory, which we only ever read. */
#ifndef JITSNOOP_PROCESS_H
#define JITSNOOP_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "model/array.h"

/* An executable mapping of a file. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	char *path; /* as the process sees it; for messages and for files that lie beside it */
};

struct process {
	pid_t pid;	   /* in our pid namespace */
	pid_t own_pid;	   /* in its own */
	pid_t live_thread; /* the pid, unless the main thread has exited */
	int pidfd;	   /* readable once the last thread has exited */
	int directory;	   /* /proc/PID, which never leads to a later owner of the pid */
	int memory;
	int root;
	uid_t uid;
	gid_t gid;
	int threads;
	bool is_fork; /* it had run no exec of its own when it was opened */
	uint64_t pid_namespace_device;
	uint64_t pid_namespace_inode;
	char comm[16];
	ARRAY(struct mapping) mappings;
};

int process_open(pid_t pid, struct process **result);
void process_close(struct process *process);

/* Reads the name, the owner, the count of threads and the mappings again. */
int process_refresh(struct process *process);
/*
 * For a main thread that is held at its exit: whether it goes alone. If so, the process is read
 * through another thread from now on.
 */
bool process_outlives_main_thread(struct process *process);
bool process_has_exited(const struct process *process);
/* Whether it has run exec or exited since process_open(). */
bool process_memory_is_gone(const struct process *process);

struct thread_status {
	char name[16];
	uint64_t cpu_ns;
	uint64_t born_ns; /* on CLOCK_BOOTTIME */
	bool is_fork;
};

bool process_read_thread(const struct process *process, pid_t tid, struct thread_status *thread);
/* A thread's id in the process's own pid namespace, or -1. */
pid_t process_own_thread_id(const struct process *process, pid_t tid);

/* All of `size` bytes, or an error. */
int process_read(const struct process *process, uint64_t address, void *buffer, size_t size);
/* A C string, cut to fit. */
int process_read_text(const struct process *process, uint64_t address, char *buffer, size_t size);

/* A file under /proc/PID, such as "cmdline", with a NUL after it; nullptr with errno. Free it. */
char *process_slurp(const struct process *process, const char *name, size_t *size);

/* The very file that is mapped, even if it has been deleted or replaced: a descriptor or -errno. */
int process_open_mapping(const struct process *process, const struct mapping *mapping);

/*
 * A regular file that the process names, opened for reading inside its root and with its rights:
 * a descriptor or -errno. It still works once the process has exited.
 */
int process_open_file(const struct process *process, const char *path);

/* Adds the entries of a directory whose names are numbers, as those of /proc are. */
struct pids {
	ARRAY(pid_t) all;
};
int pids_list(int parent, const char *directory, struct pids *pids);

#endif
