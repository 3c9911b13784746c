// `dispatch` is optimised for one target of its indirect call, and then meets another.
const section = (id, ...bytes) => [id, bytes.length, ...bytes];
const body = (...code) => [code.length + 2, 0, ...code, 0x0b];
const bytes = new Uint8Array([
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  ...section(1, 2, 0x60, 0, 1, 0x7f, 0x60, 1, 0x7f, 1, 0x7f), // types: () and (i32), both to i32
  ...section(3, 3, 0, 0, 1), // functions
  ...section(4, 1, 0x70, 0, 2), // a table of two
  ...section(7, 1, 8, ...Buffer.from('dispatch'), 0, 2),
  ...section(9, 1, 0, 0x41, 0, 0x0b, 2, 0, 1), // which holds the first two functions
  ...section(10, 3, ...body(0x41, 1), ...body(0x41, 2), ...body(0x20, 0, 0x11, 0, 0)),
]);
const { dispatch } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;

for (let i = 0; i < 100; i++) dispatch(0);
%WasmTierUpFunction(dispatch);
dispatch(1);
