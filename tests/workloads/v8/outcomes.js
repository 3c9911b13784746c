// One compile of each outcome. Needs --allow-natives-syntax. With "wait", it first waits for a line.
const { Worker, isMainThread } = require('worker_threads');

function optimize(target, mode) {
  %PrepareFunctionForOptimization(target);
  target(1);
  target(2);
  if (mode) %OptimizeFunctionOnNextCall(target, 'concurrent');
  else %OptimizeFunctionOnNextCall(target);
  target(3);
}

function plain(x) { return x + 1; }
function inWorker(x) { return x + 2; }

function looping() {
  let sum = 0;
  for (let i = 0; i < 100; i++) {
    sum += i;
    if (i === 50) %OptimizeOsr();
  }
  return sum;
}

class Shape { area() { return 1; } }
const shape = new Shape();
function outdated(x) { return shape.area() + x; }

function main() {
  optimize(plain);

  %PrepareFunctionForOptimization(looping);
  looping();

  optimize(eval(`(function tooBig(x) { ${'x = x * 3 + 1 | 0;'.repeat(9000)} return x; })`));

  // What the compile relied on changes before its code is installed.
  %DisableOptimizationFinalization();
  optimize(outdated, 'concurrent');
  %WaitForBackgroundOptimization();
  Shape.prototype.area = () => 2;
  %FinalizeOptimization();

  new Worker(__filename).on('exit', () => console.log('done'));
}

if (!isMainThread) {
  optimize(inWorker);
} else if (process.argv[2] === 'wait') {
  console.log('ready');
  process.stdin.once('data', main);
} else {
  main();
}
