/* What this kernel and our rights allow, and the remedy where they do not. */
#ifndef JITSNOOP_KERNEL_H
#define JITSNOOP_KERNEL_H

/* Each returns 0, or an error with the cause and the remedy in failure(). */
int kernel_check_version(void);
int kernel_check_btf(void);
int kernel_check_uprobes(void);
int kernel_check_lockdown(void);
int kernel_check_capabilities(void);
int kernel_check_proc(void);
/* All but lockdown, which is blamed only once something has failed. */
int kernel_check(void);

/* Whether one link can hold many probes, and covers all threads of a process. */
bool kernel_has_multi_links(void);

/* Sets failure() for a system call that failed while we tried to `action`, and returns `error`. */
int kernel_explain(int error, const char *action);

#endif
