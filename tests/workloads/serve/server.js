// A small JSON service on a free port of loopback.
const http = require('http');

const products = Array.from({length: 200}, (_, id) => ({id, name: `item ${id}`, price: id * 7 % 101}));
let turn = 0;

const server = http.createServer((request, response) => {
  const limit = 20 + turn++ % 60;
  const found = products.filter(product => product.price < limit).sort((a, b) => a.price - b.price);
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify({path: request.url, found: found.slice(0, 20)}));
});
server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
