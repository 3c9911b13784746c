// Runs 12 workers in turn. Each makes surprised() deopt as often as the argument says.
// Needs --allow-natives-syntax.
const { Worker, isMainThread, workerData } = require('worker_threads');

function surprised(shape) { return shape.x; }

function start(left) {
  const worker = new Worker(__filename, { workerData: Number(process.argv[2]) });
  if (left > 1) worker.on('exit', () => start(left - 1));
}

if (isMainThread) {
  start(12);
} else {
  for (let round = 0; round < workerData; round++) {
    %PrepareFunctionForOptimization(surprised);
    surprised({ x: 1 });
    %OptimizeFunctionOnNextCall(surprised);
    surprised({ x: 1 });
    surprised({ [`other${round}`]: 1, x: 1 });
  }
}
