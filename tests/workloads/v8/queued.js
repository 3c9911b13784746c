// While a job waits in the queue, its thread compiles a wrapper between JavaScript and WebAssembly.
// Needs --allow-natives-syntax and --concurrent-recompilation-delay=1000.
const { op, build, instantiate } = require('./wasm_builder.js');

const bytes = build([{ code: [op.get(0)] }]);
function queued(x) { return x + 1; }

%PrepareFunctionForOptimization(queued);
queued(1);
%OptimizeFunctionOnNextCall(queued, 'concurrent');
queued(2);
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
const identity = instantiate(bytes)[0];
for (let i = 0; i < 1100; i++) identity(i); // after 1,000 calls it gets a wrapper of its own
%FinalizeOptimization();
