// Modules of one shape that each die before the next is made, so that addresses are used again,
// and one whose function is invalid.
const { op, build, instantiate } = require('./wasm_builder.js');

try {
  instantiate(build([{ name: 'invalid', code: [op.add] }], 'broken'));
} catch (error) {
  console.log(error.name);
}
(async () => {
  for (let i = 10; i < 50; i++) {
    instantiate(build([{ name: `add${i}`, code: [op.get(0), op.small(i), op.add] }], `m${i}`))[0](1);
    await new Promise((resume) => setTimeout(resume, 2));
    globalThis.gc();
  }
})();
