// Goes past the limits on a script's name, on the frames of a deopt and on a name section.
const { runInThisContext } = require('vm');
const { op, build, instantiate } = require('../v8/wasm_builder.js');

console.log('ready');
require('fs').readSync(0, Buffer.alloc(1));

runInThisContext('(function inLongName() {})()', { filename: Buffer.alloc(5000, 's').toString() });

const links = Array.from({ length: 30 }, (_, i) => `link${i}`);
runInThisContext(links.map((name, i) => `
  function ${name}(point) { return ${i ? `${links[i - 1]}(point)` : 'point.x'} + 1; }
  %PrepareFunctionForOptimization(${name});`).join('') + `
  link29({ x: 1 });
  link29({ x: 1 });
  %OptimizeFunctionOnNextCall(link29);
  link29({ x: 1 });
  link29({ y: 1, x: 1 });`);

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const sized = (bytes) => join(
  [0, 7, 14].map((shift) => (bytes.length >> shift) | 128), [bytes.length >> 21], bytes);
const names = ['first', Buffer.alloc(600, 'n'), Buffer.alloc(33 << 20, 'n')]
  .map((name, index) => join([index], sized(Buffer.from(name))));
const bare = build(names.map((_, i) => ({ code: [op.get(0), op.small(i), op.add] })));
const wasm = instantiate(join(bare, [0], sized(join([4], 'name', [1], sized(join([3], ...names))))));
Object.values(wasm).forEach((f) => f(1));
console.log('done');
process.stdin.on('data', () => wasm);
