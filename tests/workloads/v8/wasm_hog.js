// A small WebAssembly function that the optimising tier needs gigabytes for: every one of its
// locals changes in every one of its nested loops. Run it under a memory limit.
const { op, build, instantiate } = require('./wasm_builder');

const LOCALS = 2000;
const LOOPS = 2500;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index).flat());

const code = [
  ...times(LOOPS, () => op.loop),
  ...times(LOCALS, (index) => [op.get(index), op.get(index + 1), op.add, op.set(index + 1)]),
  ...times(LOOPS, () => [op.get(0), op.small(0), op.lessThan, op.branchIf(0), op.end]),
  op.get(LOCALS),
];
const { 0: hog } = instantiate(build([{ name: 'hog', locals: LOCALS, code }], 'generated'));

for (let call = 0; call < 5000; call++) hog(1);
setTimeout(() => {}, 60_000);
