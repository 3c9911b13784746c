/*
 * Starts a command, and holds it and its descendants wherever a compiler may appear or vanish.
 * It uses PTRACE_SEIZE, which the kernel undoes if we die: nothing is ever left stopped.
 */
#ifndef JITSNOOP_LAUNCH_H
#define JITSNOOP_LAUNCH_H

#include <event2/event.h>
#include <signal.h>
#include <stdint.h>

/* Ignored by default, so that one still on its way when we die does no harm. */
#define HOLD_SIGNAL SIGURG

enum hold {
	HOLD_FORK,	  /* the process is the new one */
	HOLD_EXEC,	  /* its new program is mapped and has not begun */
	HOLD_THREAD,	  /* it is starting a thread */
	HOLD_SIGNALLED,	  /* by HOLD_SIGNAL, from the kernel */
	HOLD_THREAD_EXIT, /* a thread other than the main one */
	HOLD_EXIT,	  /* its memory can still be read */
	HOLD_MISSED,	  /* it had gone on before the last hold was served */
};

/* These matter only after HOLD_SIGNALLED. */
enum answer {
	ANSWER_GO_ON,
	ANSWER_SWALLOW, /* the signal */
	ANSWER_LET_GO,	/* swallow it, and never hold that thread or its descendants again */
};

struct launch_listener {
	void *context;
	/* The thread goes on when this returns. */
	enum answer (*on_hold)(void *context, pid_t pid, enum hold hold);
	void (*on_exit)(void *context);
};

struct launch;

/*
 * Forks the child, as the user behind sudo. Call it first of all, so that the child inherits
 * nothing of ours. With `output`, that takes the child's output and it gets no input.
 */
int launch_prepare(char **command, int output, struct launch **result);
/* Runs the command, and returns once it has been held at its exec and has gone on. */
int launch_start(struct launch *launch, struct event_base *events,
		 const struct launch_listener *listener);
pid_t launch_pid(const struct launch *launch);
/* From now on nothing is held. */
void launch_release(struct launch *launch);
/* Its status as a shell gives it, or -1 if it still runs after that long. */
int launch_wait(struct launch *launch, uint64_t nanoseconds);

#endif
