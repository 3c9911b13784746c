#include "probe/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/kernel.h"
#include "target/files.h"
#include "target/system.h"

#define CLOSER_LIMIT 64

enum link_mode link_mode_best(void)
{
	return kernel_has_multi_links() ? LINK_MULTI : LINK_PERF;
}

enum link_mode link_mode_for(const struct process *process)
{
	return process->live_thread == process->pid ? link_mode_best() : LINK_PERF;
}

int multi_link_create(int program, const char *path, pid_t pid, const struct probes *probes)
{
	/* union bpf_attr's link_create.uprobe_multi, of Linux 6.6. */
	struct {
		uint32_t program, target, attach_type, flags;
		uint64_t path, offsets, semaphores, cookies;
		uint32_t count, probe_flags, pid, zero;
	} attributes = {
		.program = program,
		.attach_type = UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)probes->offsets,
		.semaphores = (uintptr_t)probes->semaphores,
		.cookies = (uintptr_t)probes->cookies,
		.count = probes->count,
		.pid = pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : link;
}

static int perf_links_create(struct links *links, int program, const char *path, pid_t thread,
			     const struct probes *probes)
{
	char *type = slurp_at(AT_FDCWD, UPROBE_SOURCE "/type", nullptr);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type ? strtoul(type, nullptr, 10) : 0,
		.uprobe_path = (uintptr_t)path,
	};

	if (!type)
		return -errno;
	free(type);
	for (size_t i = 0; i < probes->count; i++) {
		LIBBPF_OPTS(bpf_link_create_opts, options,
			    .perf_event.bpf_cookie = probes->cookies[i]);
		int event, link;

		attributes.probe_offset = probes->offsets[i];
		attributes.config = probes->semaphores[i] << 32;
		event = (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1,
				     PERF_FLAG_FD_CLOEXEC);
		if (event < 0)
			return -errno;
		link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
		close(event); /* the link holds it */
		if (link < 0)
			return link;
		*ARRAY_ADD(&links->fds) = link;
	}
	return 0;
}

int links_attach(struct links *links, enum link_mode mode, int program, int file, pid_t thread,
		 const struct probes *probes)
{
	char path[32];
	int result;

	if (!probes->count)
		return 0;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (mode == LINK_PERF) {
		result = perf_links_create(links, program, path, thread, probes);
	} else {
		result = multi_link_create(program, path, thread, probes);
		if (result >= 0)
			*ARRAY_ADD(&links->fds) = result;
	}
	return result < 0 ? kernel_explain(result, "attach probes") : 0;
}

struct closing {
	int link;
	int outlasting; /* a descriptor of its own for a link that must go later, or -1 */
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t done;
	ARRAY(struct closing) waiting;
	int threads;
} closers = {.lock = PTHREAD_MUTEX_INITIALIZER, .done = PTHREAD_COND_INITIALIZER};

static void close_in_order(struct closing closing)
{
	close(closing.link);
	if (closing.outlasting >= 0)
		close(closing.outlasting);
}

static void *close_waiting(void *unused)
{
	pthread_mutex_lock(&closers.lock);
	while (closers.waiting.count) {
		struct closing next = closers.waiting.items[--closers.waiting.count];

		pthread_mutex_unlock(&closers.lock);
		close_in_order(next);
		pthread_mutex_lock(&closers.lock);
	}
	closers.threads--;
	pthread_cond_broadcast(&closers.done);
	pthread_mutex_unlock(&closers.lock);
	return unused;
}

void links_close_before(struct links *links, const struct links *last)
{
	pthread_mutex_lock(&closers.lock);
	ARRAY_FOR_EACH(fd, &links->fds) {
		struct closing closing = {
			*fd, last->fds.count ? fcntl(*last->fds.items, F_DUPFD_CLOEXEC, 0) : -1};

		if (closers.threads < CLOSER_LIMIT && !thread_start(close_waiting, nullptr))
			closers.threads++;
		if (closers.threads)
			*ARRAY_ADD(&closers.waiting) = closing;
		else
			close_in_order(closing);
	}
	pthread_mutex_unlock(&closers.lock);
	ARRAY_FREE(&links->fds);
}

void links_close(struct links *links)
{
	links_close_before(links, &(struct links){});
}

void links_wait(void)
{
	pthread_mutex_lock(&closers.lock);
	while (closers.threads)
		pthread_cond_wait(&closers.done, &closers.lock);
	pthread_mutex_unlock(&closers.lock);
}
