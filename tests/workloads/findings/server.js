// An HTTP server under a steady load of its own making. It ends with its input.
const http = require('http');

const agent = new http.Agent({ keepAlive: true });
let answered = 0;

const server = http.createServer((request, response) => {
  const items = Array.from({ length: 20 }, (_, id) => ({ id, path: request.url }));
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify(items));
});

function ask() {
  const options = { host: '127.0.0.1', port: server.address().port, path: `/${answered}`, agent };
  http.get(options, (response) => response.resume().on('end', () => {
    if (++answered % 10000 === 0) console.log('answered 10000');
    ask();
  }));
}

server.listen(0, '127.0.0.1', () => { for (let i = 0; i < 4; i++) ask(); });
process.stdin.resume().on('end', () => process.exit());
