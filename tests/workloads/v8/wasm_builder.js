// Just enough of the binary format to make a module of functions from i32 to i32.
const number = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...number(value >>> 7)]);
const sized = (bytes) => number(bytes.length).concat(bytes);
const vector = (items) => number(items.length).concat(items.flat());
const text = (string) => sized([...Buffer.from(string)]);
const section = (id, bytes) => [id].concat(sized(bytes));

const I32 = 0x7f;
const op = {
  loop: [0x03, 0x40],
  end: [0x0b],
  add: [0x6a],
  lessThan: [0x48],
  branchIf: (depth) => [0x0d, ...number(depth)],
  get: (local) => [0x20, ...number(local)],
  set: (local) => [0x21, ...number(local)],
  small: (value) => [0x41, value], // 0 to 63
};

// A function is { name, locals, code }, and is exported under its index. Names are optional.
function build(functions, moduleName) {
  const named = functions.flatMap(({ name }, index) => (name ? [[index, ...text(name)]] : []));
  const names = [
    moduleName ? section(0, text(moduleName)) : [],
    named.length ? section(1, vector(named)) : [],
  ].flat();
  const body = ({ locals = 0, code }) =>
    sized([vector([[...number(locals), I32]]), code.flat(), op.end].flat());
  return new Uint8Array([
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    section(1, vector([[0x60, 1, I32, 1, I32]])),
    section(3, vector(functions.map(() => [0]))),
    section(7, vector(functions.map((_, index) => [...text(`${index}`), 0, index]))),
    section(10, vector(functions.map(body))),
    names.length ? section(0, text('name').concat(names)) : [],
  ].flat());
}

const instantiate = (bytes) => new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;

module.exports = { op, build, instantiate };
