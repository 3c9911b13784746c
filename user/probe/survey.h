/* The runtimes in one process, and where their probes go. This needs no BPF. */
#ifndef JITSNOOP_SURVEY_H
#define JITSNOOP_SURVEY_H

#include "probe/binaries.h"
#include "probe/links.h"

enum file_state {
	FILE_WAITING, /* to be planned */
	FILE_PLANNED,
	FILE_ATTACHED,
	FILE_REFUSED,
};

struct found_file {
	struct binary *binary;
	struct runtime_file plan;
	uint64_t inode; /* as the process's mappings give it */
	enum file_state state;
	struct links essential;
	struct links sheddable;
	struct links gate; /* see gate.c */
};

/* Fails if the file needs a gate, and we could not let the process go on from there. */
int file_check_rights(const struct found_file *file, const struct process *process);
void file_detach(struct found_file *file);

/* One runtime in the process. */
struct instance {
	const struct runtime *runtime;
	size_t row;		/* in the table of runtimes */
	struct subject subject; /* its owner sets `config` before instance_plan() */
	struct pool *pool;
	char *problem; /* why a file is not attached, or nullptr */
	ARRAY(struct found_file) files;
};

struct survey {
	struct process *process;
	enum detail detail;
	size_t name_limit;
	struct instance *instances[RUNTIME_LIMIT];
	const char *why_none;  /* from a module that knows a file as its runtime's kin */
	struct mapping loader; /* the dynamic loader's; without its path */
	uint64_t loader_hook;  /* 0 if there is none */
	bool checks_leaks;
	ARRAY(struct mapping) examined;
	char (*configs)[READER_CONFIG_SIZE]; /* survey_take()'s */
};

/* Examines the files that are new in process->mappings. */
int survey_scan(struct survey *survey, struct binaries *binaries);
/* For a look without probes: opens the process, and plans for each runtime at full detail. */
int survey_take(struct survey *survey, struct binaries *binaries, pid_t pid);
bool survey_has_runtime(const struct survey *survey);
/* Sets failure() to say that the process has no JIT, and returns -ENOENT. */
int survey_explain_none(const struct survey *survey);
/* Closes the links, the modules and the process. */
void survey_close(struct survey *survey);

bool instance_has_work(const struct instance *instance);
/* Asks the module about each waiting file, and checks the sites that it chooses. */
void instance_plan(struct instance *instance);
/* Gives up on a file, for the reason in failure(). */
void instance_refuse(struct instance *instance, struct found_file *file);
/* nullptr if the signal is on; else why not. */
const char *instance_signal(const struct instance *instance, enum signal signal);

#endif
