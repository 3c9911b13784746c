// An HTTP server on the loopback address and its own client: node server.js [REQUESTS]
const http = require('http');

const requests = Number(process.argv[2] ?? 3000);
const agent = new http.Agent({ keepAlive: true });

function answer(request, response) {
  const id = Number(new URL(request.url, 'http://localhost').searchParams.get('id'));
  const items = Array.from({ length: id % 20 }, (_, index) => ({ index, label: `item ${id}` }));
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify(items));
}

function fetchLength(port, id) {
  return new Promise((resolve) => {
    http.get({ host: '127.0.0.1', port, agent, path: `/items?id=${id}` }, (response) => {
      let body = '';
      response.on('data', (chunk) => (body += chunk));
      response.on('end', () => resolve(JSON.parse(body).length));
    });
  });
}

const server = http.createServer(answer).listen(0, '127.0.0.1', async () => {
  let items = 0;
  for (let id = 0; id < requests; id++) items += await fetchLength(server.address().port, id);
  console.log(items);
  agent.destroy();
  server.close();
});
