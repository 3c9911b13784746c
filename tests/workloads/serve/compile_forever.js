// Compiles without pause: new functions, of which every 200th is optimised and then deoptimised.
// Needs --allow-natives-syntax. A line of input pauses or resumes it; a pause prints its counts.
let made = 0;
let optimised = 0;
let running = false;

function batch() {
  let add;
  for (let i = 0; i < 200; i++) {
    add = new Function(`return function add(a) { return a + ${made++}; }`)();
    add(1);
  }
  %PrepareFunctionForOptimization(add);
  add(1);
  %OptimizeFunctionOnNextCall(add);
  add(1);
  add('text');
  optimised++;
  if (running)
    setImmediate(batch);
  else
    console.log(`paused after ${made} functions, ${optimised} optimised`);
}

process.stdin.on('data', () => {
  running = !running;
  if (running)
    batch();
});
console.log('ready');
