/*
 * A process that copies its code copies our breakpoints too, and dies of the first that it meets.
 * We attach only after that copy. But the kernel ties a probe to a task, and puts it in again when
 * the task runs the same file anew, well before we can know. So a gate stands on the function that
 * makes the copy: a probe that stops the process until ours are gone. It goes in first and comes
 * out last, and is hit only by a process that would otherwise die.
 */
#include <signal.h>
#include <sys/pidfd.h>

#include "probe/watch.h"
#include "target/x86.h"

static void on_stopped(void *collector, const struct hold_record *record)
{
	struct watch *watch = watch_find(collector, record->pid);
	struct process *process;
	uint8_t code = 0;

	if (watch)
		watch_withdraw(watch);
	links_wait();
	if (process_open(record->pid, &process))
		return;
	/* Another collector's gate may still stand there. The last to leave lets it go on. */
	process_read(process, record->address, &code, sizeof(code));
	if (code != X86_BREAKPOINT)
		pidfd_send_signal(process->pidfd, SIGCONT, NULL, 0);
	process_close(process);
}

void gates_prepare(struct collector *collector)
{
	collector->gates =
		(struct holds){.signal = SIGSTOP, .on_hold = on_stopped, .context = collector};
}

int gate_attach(struct watch *watch, struct found_file *file)
{
	struct collector *collector = watch->collector;
	uint64_t offset;

	if (!file->plan.code_copier ||
	    image_file_offset(file->plan.image, file->plan.code_copier, &offset))
		return 0;
	return holds_open(&collector->gates, collector->events, &collector->maps)
		       ?: holds_attach(&collector->gates, &file->gate, watch->pid,
				       file->plan.image->fd, offset);
}

void gates_close(struct collector *collector)
{
	links_wait();
	holds_serve(&collector->gates);
	holds_close(&collector->gates);
}
