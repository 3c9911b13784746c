#include "target/system.h"

#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

struct timeval timeval_of(uint64_t nanoseconds)
{
	return (struct timeval){(time_t)(nanoseconds / NS_PER_SECOND),
				(long)(nanoseconds % NS_PER_SECOND / 1000)};
}

/* Capstone alone is 5 MB. Its clean pages come back from the page cache if they are needed. */
static int drop_decoder_pages(struct dl_phdr_info *library, size_t, void *)
{
	for (int i = 0; strstr(library->dlpi_name, "capstone") && i < library->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &library->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)(library->dlpi_addr + segment->p_vaddr), segment->p_memsz,
				MADV_DONTNEED);
	}
	return 0;
}

void memory_trim(void)
{
	malloc_trim(0);
	dl_iterate_phdr(drop_decoder_pages, nullptr);
}

int thread_start(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	error = pthread_create(&thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return -error;
}
