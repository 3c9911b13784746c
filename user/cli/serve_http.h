/* A small read-only web server that no client can hold up, on the session's event loop. */
#ifndef JITSNOOP_SERVE_HTTP_H
#define JITSNOOP_SERVE_HTTP_H

#include <event2/event.h>
#include <netdb.h>
#include <stdio.h>

struct listener {
	int fd;
	bool loopback;
	char url[NI_MAXHOST + 32]; /* with the port that was bound, and no final slash */
};

/* `address` is HOST:PORT, [HOST]:PORT, :PORT for every interface, or PORT for loopback. */
int listener_open(struct listener *listener, const char *address);

/* A list of these ends with a nullptr path. */
struct route {
	const char *path;
	const char *content_type;
	/* Returns the HTTP status. */
	int (*write)(void *context, FILE *body);
};

struct server;

/* Takes the listener's descriptor over. */
int server_start(struct event_base *events, const struct listener *listener,
		 const struct route *routes, void *context, struct server **started);
void server_stop(struct server *server);

#endif
