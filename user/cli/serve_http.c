#include "cli/serve_http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "model/array.h"
#include "model/failure.h"
#include "target/system.h"

#define CLIENT_LIMIT 64
#define CLIENT_TIMEOUT_SECONDS 30
#define HEADERS_LIMIT 16384
/* A reply is kept for this many times as long as it took, so clients get a fifth of our time. */
#define REUSE_FACTOR 4

struct reply {
	struct server *server;
	const struct route *route;
	int status;
	struct evbuffer *body; /* nullptr once it is stale */
	struct event *expiry;
};

struct client {
	struct server *server;
	struct bufferevent *stream;
	struct evhttp_connection *connection;
	struct client *prev, *next;
};

struct server {
	struct evhttp *http;
	void *context;
	ARRAY(struct reply) replies;
	struct client *clients; /* oldest first */
	size_t client_count;
};

static bool is_loopback(const struct sockaddr *address)
{
	const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;

	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(six);
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
	       IN_LOOPBACKNET;
}

static int resolve(const char *address, struct addrinfo **found)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	const char *colon = strrchr(address, ':');
	const char *port = colon ? colon + 1 : address;
	int length = colon ? colon - address : 0;
	bool bracketed = length > 2 && address[0] == '[' && colon[-1] == ']';
	char host[NI_MAXHOST];
	int error;

	snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, address + bracketed);
	if (!*port || port[strspn(port, "0123456789")] || strtoul(port, nullptr, 10) > UINT16_MAX ||
	    (!bracketed && strchr(host, ':')))
		return fail(-EINVAL, "--listen takes HOST:PORT, such as 127.0.0.1:9779, not '%s'",
			    address);
	error = getaddrinfo(length ? host : colon ? "0.0.0.0" : "127.0.0.1", port, &hints, found);
	if (error)
		return fail(-ENOENT, "cannot listen on %s: %s", address, gai_strerror(error));
	return 0;
}

static int describe(struct listener *listener)
{
	struct sockaddr_in6 storage = {};
	struct sockaddr *bound = (struct sockaddr *)&storage;
	socklen_t size = sizeof(storage);
	char host[NI_MAXHOST], port[8];

	if (getsockname(listener->fd, bound, &size) ||
	    getnameinfo(bound, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		return -1;
	snprintf(listener->url, sizeof(listener->url),
		 bound->sa_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
	listener->loopback = is_loopback(bound);
	return 0;
}

int listener_open(struct listener *listener, const char *address)
{
	struct addrinfo *found = nullptr;
	int error = resolve(address, &found);

	if (error || !found)
		return error;
	listener->fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->fd < 0 || evutil_make_listen_socket_reuseable(listener->fd) ||
	    bind(listener->fd, found->ai_addr, found->ai_addrlen) ||
	    listen(listener->fd, SOMAXCONN) || describe(listener)) {
		error = fail(-errno, "cannot listen on %s: %m; choose another with --listen",
			     address);
		close(listener->fd);
	}
	freeaddrinfo(found);
	return error;
}

static void forget_client(struct evhttp_connection *, void *context)
{
	struct client *client = context;

	DL_DELETE(client->server->clients, client);
	client->server->client_count--;
	free(client);
}

/* The oldest client makes room, so that idle ones can use up neither descriptors nor memory. */
static void enter_client(evutil_socket_t, short, void *context)
{
	struct client *client = context;
	struct server *server = client->server;
	void *connection;

	/* Before its first request, this is libevent 2.1's only way to a connection. */
	bufferevent_getcb(client->stream, nullptr, nullptr, nullptr, &connection);
	bufferevent_decref(client->stream);
	if (!connection) {
		free(client);
		return;
	}
	client->connection = connection;
	evhttp_connection_set_closecb(connection, forget_client, client);
	DL_APPEND(server->clients, client);
	if (++server->client_count > CLIENT_LIMIT)
		evhttp_connection_free(server->clients->connection);
}

/* libevent makes the connection once this returns, so it is entered just afterwards. */
static struct bufferevent *new_stream(struct event_base *events, void *server)
{
	struct bufferevent *stream = bufferevent_socket_new(events, -1, 0);
	struct client *client;

	if (!stream)
		return nullptr;
	/* libevent goes on reading while it sends a reply. */
	bufferevent_setwatermark(stream, EV_READ, 0, 2 * HEADERS_LIMIT);
	bufferevent_incref(stream);
	client = must_alloc(sizeof(*client));
	*client = (struct client){.server = server, .stream = stream};
	event_base_once(events, -1, EV_TIMEOUT, enter_client, client, nullptr);
	return stream;
}

static void free_text(const void *text, size_t, void *)
{
	free((void *)text);
}

static void expire(evutil_socket_t, short, void *context)
{
	struct reply *reply = context;

	if (reply->body)
		evbuffer_free(reply->body);
	reply->body = nullptr;
}

static int render(struct reply *reply)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	char *text = nullptr;
	size_t size = 0;
	FILE *body = open_memstream(&text, &size);
	struct timeval lifetime;

	if (!body)
		return -ENOMEM;
	reply->status = reply->route->write(reply->server->context, body);
	if (fclose(body) || !(reply->body = evbuffer_new())) {
		free(text);
		return -ENOMEM;
	}
	evbuffer_add_reference(reply->body, text, size, free_text, nullptr);
	lifetime = timeval_of(REUSE_FACTOR * (clock_ns(CLOCK_MONOTONIC) - start_ns));
	event_base_update_cache_time(event_get_base(reply->expiry));
	return evtimer_add(reply->expiry, &lifetime);
}

static void answer(struct evhttp_request *request, void *context)
{
	struct reply *reply = context;

	if (!reply->body && render(reply)) {
		evhttp_send_error(request, HTTP_INTERNAL, nullptr);
		return;
	}
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  reply->status == HTTP_OK ? reply->route->content_type : "text/plain");
	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request),
					      reply->body);
	evhttp_send_reply(request, reply->status, nullptr, nullptr);
}

static int add_replies(struct server *server, struct event_base *events, const struct route *routes)
{
	for (const struct route *route = routes; route->path; route++)
		*ARRAY_ADD(&server->replies) = (struct reply){.server = server, .route = route};
	ARRAY_FOR_EACH(reply, &server->replies) {
		reply->expiry = evtimer_new(events, expire, reply);
		if (!reply->expiry ||
		    evhttp_set_cb(server->http, reply->route->path, answer, reply))
			return -ENOMEM;
	}
	return 0;
}

int server_start(struct event_base *events, const struct listener *listener,
		 const struct route *routes, void *context, struct server **started)
{
	struct server *server = must_alloc(sizeof(*server));

	server->context = context;
	server->http = evhttp_new(events);
	if (!server->http || add_replies(server, events, routes) ||
	    evhttp_accept_socket(server->http, listener->fd)) {
		server_stop(server);
		return fail(-ENOMEM, "cannot start the web server");
	}
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(server->http, HEADERS_LIMIT);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_timeout(server->http, CLIENT_TIMEOUT_SECONDS);
	evhttp_set_bevcb(server->http, new_stream, server);
	*started = server;
	return 0;
}

void server_stop(struct server *server)
{
	if (server->http)
		evhttp_free(server->http);
	ARRAY_FOR_EACH(reply, &server->replies) {
		expire(-1, 0, reply);
		if (reply->expiry)
			event_free(reply->expiry);
	}
	ARRAY_FREE(&server->replies);
	free(server);
}
