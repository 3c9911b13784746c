// A worker that spins in warm code, while nothing else runs.
const { Worker } = require('worker_threads');

new Worker('for (;;);', { eval: true }).on('online', () => console.log('ready'));
