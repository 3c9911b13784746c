// Compiles one WebAssembly function of argv[2] nested loops, which is costly out of all proportion.
const loops = Number(process.argv[2]);
const locals = 1000;

const leb = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...leb(n >> 7)]);
const sized = (bytes) => [...leb(bytes.length), ...bytes];
const section = (id, entry) => [id, ...sized([1, ...entry])];
const repeat = (count, bytes) => Array.from({ length: count }, (_, i) => bytes(i)).flat();
const [I32, LOOP, VOID, END, BR_IF, GET, SET, ADD] = [0x7f, 3, 0x40, 0x0b, 0x0d, 0x20, 0x21, 0x6a];

const body = [
  1, ...leb(locals), I32,
  ...repeat(loops, () => [LOOP, VOID]),
  ...repeat(locals, (i) => [GET, ...leb(i), GET, ...leb(i + 1), ADD, SET, ...leb(i + 1)]),
  ...repeat(loops, (i) => [GET, ...leb(i % locals), BR_IF, 0, END]),
  GET, ...leb(locals), END,
];
const keepAlive = setInterval(() => {}, 1000);
WebAssembly.compile(new Uint8Array([
  0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
  ...section(1, [0x60, 1, I32, 1, I32]),
  ...section(3, [0]),
  ...section(10, sized(body)),
])).then(() => clearInterval(keepAlive));
console.log('compiling');
