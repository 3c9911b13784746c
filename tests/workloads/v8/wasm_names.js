// One module with names for itself and for some of its functions, and two without any.
const { op, build, instantiate } = require('./wasm_builder');

const adder = (amount, name) => ({ name, code: [op.get(0), op.small(amount), op.add] });

globalThis.modules = [
  build([adder(1, 'increment'), adder(2), adder(3, 'größer::drei')], 'arithmetic'),
  build([adder(4)]),
  build([adder(5)]),
].map(instantiate);
console.log(modules.flatMap(Object.values).map((add) => add(10)).join(' '));
process.exit(); // A natural end frees the modules, which a starved collector may not have read yet.
