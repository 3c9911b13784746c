/*
 * A process that copies its code copies our breakpoints too, and dies of the first that it meets.
 * We attach only after that copy. But the kernel ties a probe to a task, and puts it in again when
 * the task runs the same file anew, well before we can know. So a gate stands on the function that
 * makes the copy: a probe that stops the process until ours are gone. It goes in first and comes
 * out last, and is hit only by a process that would otherwise die.
 */
#include <errno.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "probe/holds.h"
#include "probe/watch.h"
#include "target/x86.h"

struct arrival {
	struct hold_record at;
	bool seized;
};

struct gates {
	struct collector *collector;
	struct holds holds;
	ARRAY(struct arrival) arrivals;
};

/* A shell or sudo would take the SIGSTOP for job control, and cannot see a stop under ptrace. */
static void on_arrival(void *gates, const struct hold_record *record)
{
	bool seized = !ptrace(PTRACE_SEIZE, record->pid, 0, 0);

	if (seized)
		ptrace(PTRACE_INTERRUPT, record->pid, 0, 0);
	*ARRAY_ADD(&((struct gates *)gates)->arrivals) = (struct arrival){*record, seized};
}

/* Another collector's gate may still stand there. The last to leave cancels the SIGSTOP. */
static void continue_if_clear(const struct hold_record *at)
{
	struct process *process;
	uint8_t code = 0;

	if (process_open(at->pid, &process))
		return;
	process_read(process, at->address, &code, sizeof(code));
	if (code != X86_BREAKPOINT)
		pidfd_send_signal(process->pidfd, SIGCONT, nullptr, 0);
	process_close(process);
}

/* A stop for a signal passes that on. If it has been killed, the wait hands it to its parent. */
static void unseize(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status))
		if (!ptrace(PTRACE_DETACH, pid, 0, status >> 16 ? 0L : WSTOPSIG(status)))
			return;
}

static void let_through(void *argument)
{
	struct gates *gates = argument;

	ARRAY_FOR_EACH(arrival, &gates->arrivals) {
		struct watch *watch = watch_find(gates->collector, arrival->at.pid);

		if (watch)
			watch_withdraw(watch);
		links_wait();
		continue_if_clear(&arrival->at);
		if (arrival->seized)
			unseize(arrival->at.pid);
	}
	ARRAY_FREE(&gates->arrivals);
}

int gate_attach(struct watch *watch, struct found_file *file)
{
	struct collector *collector = watch->collector;
	struct gates *gates = collector->gates;
	uint64_t offset;

	if (!file->plan.code_copier ||
	    image_file_offset(file->plan.image, file->plan.code_copier, &offset))
		return 0;
	if (file_check_rights(file, watch->survey.process))
		return -EPERM;
	if (!gates) {
		collector->gates = gates = must_alloc(sizeof(*gates));
		gates->collector = collector;
		gates->holds = (struct holds){.signal = SIGSTOP,
					      .on_hold = on_arrival,
					      .on_read = let_through,
					      .context = gates};
	}
	return holds_open(&gates->holds, collector->events, &collector->maps)
		       ?: holds_attach(&gates->holds, &file->gate, watch->pid, file->plan.image->fd,
				       offset);
}

void gates_free(struct gates *gates)
{
	if (!gates)
		return;
	holds_serve(&gates->holds);
	holds_close(&gates->holds);
	free(gates);
}
