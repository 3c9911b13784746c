#include "target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uthash.h>

#include "model/failure.h"
#include "target/files.h"
#include "target/system.h"

#define TRACE_OPTIONS                                                                              \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |     \
	 PTRACE_O_TRACEEXIT)

/* The main thread may be stuck on a pipe or a terminal, and the command must not be. */
#define PATIENCE_MS 3000

/* What the tracer thread tells the main one. It waits for an answer to a hold. */
struct notice {
	enum {
		NOTICE_HOLD,
		NOTICE_EXITED,
		NOTICE_FAILED
	} type;
	pid_t pid;
	int value; /* an enum hold, an exit status or an errno */
	uint64_t serial;
};

struct tracee {
	pid_t tid;
	pid_t pid;
	UT_hash_handle hh;
};

struct launch {
	const char *name;
	pid_t pid;
	int child;    /* a socket: a byte starts the command, and an errno comes back */
	int main_end; /* of a socket pair */
	int tracer_end;
	int status;
	bool released;
	bool stalled;	  /* the main thread has let a hold pass, and read none since */
	uint64_t serial;  /* of the last hold */
	uint64_t awaited; /* that serial, until one of the two threads claims it */
	struct event *event;
	struct launch_listener listener;
	struct tracee *tracees; /* the tracer thread's */
};

static int become_sudo_user(void)
{
	const struct passwd *account;
	struct user user;

	if (!user_behind_sudo(&user))
		return 0;
	account = getpwuid(user.uid);
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	return setgroups(user.group_count, user.groups) || setgid(user.gid) || setuid(user.uid);
}

static void run_child(char **command, int output, int parent)
{
	char go;
	int error;

	if (read(parent, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	if (output) {
		int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

		if (nothing >= 0)
			dup2(nothing, STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
	}
	if (!become_sudo_user())
		execvp(command[0], command);
	error = errno;
	send(parent, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

int launch_prepare(char **command, int output, struct launch **result)
{
	static struct launch only; /* it lasts as long as the program, since its thread does */
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) || (pid = fork()) < 0)
		return fail(-errno, "cannot start %s: %s", command[0], strerror(errno));
	if (!pid) {
		close(ends[0]);
		run_child(command, output, ends[1]);
	}
	close(ends[1]);
	*result = &only;
	only = (struct launch){.name = command[0], .pid = pid, .child = ends[0], .status = -1};
	return 0;
}

static void notify(const struct launch *launch, int type, pid_t pid, int value)
{
	struct notice notice = {type, pid, value, launch->serial};

	send(launch->tracer_end, &notice, sizeof(notice),
	     MSG_NOSIGNAL | (type == NOTICE_HOLD ? MSG_DONTWAIT : 0));
}

/* The main thread claims a hold to answer it, and the tracer to give up on it. */
static bool claim(struct launch *launch, uint64_t serial)
{
	return __atomic_compare_exchange_n(&launch->awaited, &serial, 0, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static enum answer hold(struct launch *launch, pid_t pid, enum hold why)
{
	struct pollfd answers = {.fd = launch->tracer_end, .events = POLLIN};
	bool stalled = __atomic_load_n(&launch->stalled, __ATOMIC_SEQ_CST);
	enum answer answer = ANSWER_GO_ON;

	if (__atomic_load_n(&launch->released, __ATOMIC_ACQUIRE))
		return answer;
	__atomic_store_n(&launch->awaited, ++launch->serial, __ATOMIC_SEQ_CST);
	notify(launch, NOTICE_HOLD, pid, why);
	if (!poll(&answers, 1, stalled ? 0 : PATIENCE_MS) && claim(launch, launch->serial))
		__atomic_store_n(&launch->stalled, true, __ATOMIC_SEQ_CST);
	else
		recv(launch->tracer_end, &answer, sizeof(answer), 0);
	return answer;
}

static struct tracee *meet(struct launch *launch, pid_t tid)
{
	struct tracee *tracee = must_alloc(sizeof(*tracee));
	char path[32], *status;
	const char *group;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	status = slurp_at(AT_FDCWD, path, nullptr);
	group = line_value(status, "Tgid:");
	tracee->tid = tid;
	tracee->pid = group ? (pid_t)strtol(group, nullptr, 10) : tid;
	free(status);
	HASH_ADD_INT(launch->tracees, tid, tracee);
	/* Neither the new thread nor the one that started it goes on before its own hold. */
	if (tid != launch->pid)
		hold(launch, tracee->pid, tracee->pid == tid ? HOLD_FORK : HOLD_THREAD);
	return tracee;
}

static void forget(struct launch *launch, pid_t tid)
{
	struct tracee *tracee;

	HASH_FIND_INT(launch->tracees, &tid, tracee);
	if (tracee)
		HASH_DEL(launch->tracees, tracee);
	free(tracee);
}

static void serve_signal(struct launch *launch, const struct tracee *tracee, int signal)
{
	enum answer answer = ANSWER_GO_ON;
	siginfo_t about;

	if (signal == HOLD_SIGNAL && !ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &about) &&
	    about.si_code == SI_KERNEL)
		answer = hold(launch, tracee->pid, HOLD_SIGNALLED);
	ptrace(answer == ANSWER_LET_GO ? PTRACE_DETACH : PTRACE_CONT, tracee->tid, 0,
	       answer == ANSWER_GO_ON ? (long)signal : 0);
	if (answer == ANSWER_LET_GO)
		forget(launch, tracee->tid);
}

static void serve_stop(struct launch *launch, pid_t tid, int signal, int event)
{
	unsigned long former = tid;
	struct tracee *tracee;

	HASH_FIND_INT(launch->tracees, &tid, tracee);
	if (!tracee)
		tracee = meet(launch, tid);
	switch (event) {
	case 0:
		serve_signal(launch, tracee, signal);
		return;
	case PTRACE_EVENT_STOP:
		/* Job control: it stays stopped until a SIGCONT, as it would without us. */
		ptrace(signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, tid, 0, 0);
		return;
	case PTRACE_EVENT_CLONE:
		hold(launch, tracee->pid, HOLD_THREAD);
		break;
	case PTRACE_EVENT_EXEC:
		/* A thread that took the main one's id refuses ptrace until it is waited for. */
		waitid(P_PID, tid, &(siginfo_t){}, WSTOPPED | WNOHANG | __WALL);
		ptrace(PTRACE_GETEVENTMSG, tid, 0, &former);
		if ((pid_t)former != tid)
			forget(launch, (pid_t)former);
		hold(launch, tid, HOLD_EXEC);
		break;
	case PTRACE_EVENT_EXIT:
		hold(launch, tracee->pid, tracee->pid == tid ? HOLD_EXIT : HOLD_THREAD_EXIT);
		break;
	default:
		break;
	}
	ptrace(PTRACE_CONT, tid, 0, 0);
}

/* A thread of its own, so that the command's signals never wait for a report to be written. */
static void *trace(void *argument)
{
	struct launch *launch = argument;
	siginfo_t change;

	if (ptrace(PTRACE_SEIZE, launch->pid, 0, TRACE_OPTIONS) ||
	    send(launch->child, "", 1, MSG_NOSIGNAL) < 0) {
		notify(launch, NOTICE_FAILED, launch->pid, errno);
		return nullptr;
	}
	/* WNOWAIT leaves a signal with its thread, which then still gets it if we die. */
	while (!waitid(P_ALL, 0, &change, WEXITED | WNOWAIT | __WALL)) {
		pid_t tid = change.si_pid;
		int status;

		if (change.si_code == CLD_TRAPPED || change.si_code == CLD_STOPPED) {
			serve_stop(launch, tid, change.si_status & 0xff, change.si_status >> 8);
			continue;
		}
		waitpid(tid, &status, __WALL);
		forget(launch, tid);
		status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		if (tid == launch->pid)
			notify(launch, NOTICE_EXITED, tid, status);
	}
	return nullptr;
}

static void serve_hold(struct launch *launch, const struct notice *notice)
{
	const struct launch_listener *listener = &launch->listener;
	bool in_time = claim(launch, notice->serial);
	enum answer answer = listener->on_hold(listener->context, notice->pid, notice->value);

	__atomic_store_n(&launch->stalled, false, __ATOMIC_SEQ_CST);
	if (in_time)
		send(launch->main_end, &answer, sizeof(answer), MSG_NOSIGNAL);
	else
		listener->on_hold(listener->context, notice->pid, HOLD_MISSED);
}

static struct notice serve_notice(struct launch *launch)
{
	struct notice notice = {.type = NOTICE_FAILED, .value = EINTR};

	if (recv(launch->main_end, &notice, sizeof(notice), 0) < 0)
		return notice;
	if (notice.type == NOTICE_EXITED)
		launch->status = notice.value;
	if (notice.type == NOTICE_HOLD && !launch->released)
		serve_hold(launch, &notice);
	else if (notice.type == NOTICE_EXITED && !launch->released)
		launch->listener.on_exit(launch->listener.context);
	return notice;
}

static void on_notice(evutil_socket_t, short, void *launch)
{
	serve_notice(launch);
}

static int explain_exec(const struct launch *launch)
{
	struct user user;
	int error = ECHILD;

	recv(launch->child, &error, sizeof(error), MSG_DONTWAIT);
	if (error == ENOENT && !strchr(launch->name, '/'))
		return fail(-error, "%s: command not found; give its whole path%s", launch->name,
			    user_behind_sudo(&user) ? ", since sudo has a PATH of its own" : "");
	if (error == ENOENT)
		return fail(-error, "%s: command not found; check its path", launch->name);
	return fail(-error, "cannot run %s: %s; check that it is a program that you may run",
		    launch->name, strerror(error));
}

int launch_start(struct launch *launch, struct event_base *events,
		 const struct launch_listener *listener)
{
	struct notice notice;
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(-errno, "cannot start %s: %s", launch->name, strerror(errno));
	launch->main_end = ends[0];
	launch->tracer_end = ends[1];
	launch->listener = *listener;
	error = thread_start(trace, launch);
	if (error)
		return fail(error, "cannot start %s: %s", launch->name, strerror(-error));
	do {
		notice = serve_notice(launch);
		if (notice.type == NOTICE_EXITED)
			return explain_exec(launch);
		if (notice.type == NOTICE_FAILED && notice.pid)
			return fail(
				-notice.value,
				"cannot follow %s with ptrace: %s; start it yourself and use -p",
				launch->name, strerror(notice.value));
	} while (notice.type != NOTICE_HOLD || notice.value != HOLD_EXEC);
	close(launch->child);
	launch->event =
		event_new(events, launch->main_end, EV_READ | EV_PERSIST, on_notice, launch);
	event_add(launch->event, nullptr);
	return 0;
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

void launch_release(struct launch *launch)
{
	__atomic_store_n(&launch->released, true, __ATOMIC_RELEASE);
	if (launch->event)
		event_free(launch->event);
	launch->event = nullptr;
	/* A hold that waits for its answer gets the end of the file. */
	if (launch->main_end)
		shutdown(launch->main_end, SHUT_WR);
}

int launch_wait(struct launch *launch, uint64_t nanoseconds)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + nanoseconds;
	struct pollfd notices = {.fd = launch->main_end, .events = POLLIN};

	while (launch->status < 0) {
		uint64_t now = clock_ns(CLOCK_MONOTONIC);
		int ready =
			poll(&notices, 1, now < deadline ? (int)((deadline - now) / NS_PER_MS) : 0);

		if (!ready)
			break;
		if (ready > 0)
			serve_notice(launch);
	}
	return launch->status;
}
