#include "probe/holds.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "hold.skel.h"
#include "probe/kernel.h"

static int on_record(void *argument, void *record, size_t)
{
	struct holds *holds = argument;

	holds->on_hold(holds->context, record);
	return 0;
}

static void on_readable(evutil_socket_t, short, void *holds)
{
	holds_serve(holds);
}

int holds_open(struct holds *holds, struct event_base *events, struct maps *maps)
{
	int result, ring;

	if (holds->ring)
		return 0;
	holds->program.name = "hold";
	holds->program.bytes = hold_bpf__elf_bytes;
	result = program_load(&holds->program, maps, link_mode_best());
	if (result < 0)
		return result;
	ring = bpf_object__find_map_fd_by_name(holds->program.objects[link_mode_best()], "holds");
	holds->ring = ring_buffer__new(ring, on_record, holds, nullptr);
	if (!holds->ring)
		return kernel_explain(-errno, "map a BPF ring buffer");
	holds->event = event_new(events, ring, EV_READ | EV_PERSIST, on_readable, holds);
	event_add(holds->event, nullptr);
	return 0;
}

int holds_attach(struct holds *holds, struct links *links, pid_t pid, int file, uint64_t offset)
{
	uint64_t no_semaphore = 0, cookie = HOLD_COOKIE(holds->signal, pid);

	return links_attach(links, link_mode_best(), program_fd(&holds->program, link_mode_best()),
			    file, pid, &(struct probes){1, &offset, &no_semaphore, &cookie});
}

void holds_serve(struct holds *holds)
{
	if (holds->ring)
		ring_buffer__consume(holds->ring);
	if (holds->on_read)
		holds->on_read(holds->context);
}

void holds_close(struct holds *holds)
{
	if (holds->event)
		event_free(holds->event);
	ring_buffer__free(holds->ring);
	program_close(&holds->program);
}
