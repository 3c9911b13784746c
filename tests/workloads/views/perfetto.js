// Opens a trace with Perfetto's own engine, and prints the one value of each query:
// node perfetto.js FOLDER_OF_PERFETTO_UI TRACE QUERY...
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [folder, trace, ...queries] = process.argv.slice(2);
const read = (name) => fs.readFileSync(path.join(folder, name));

// The parts of trace_processor.proto that this needs.
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const [TRACE_DATA, QUERY_ARGS] = [101, 103];
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const field = (number, bytes) =>
  Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
let sequence = 0;

function call(method, ...fields) {
  const head = Buffer.from([8, ...varint(sequence++), 16, method]);
  port.onmessage({ data: field(1, Buffer.concat([head, ...fields])) });
  return Buffer.concat(replies.splice(0)).toString('latin1');
}

// The engine expects to be a web worker.
Object.assign(globalThis, { self: globalThis, location: { href: '' }, importScripts() {} });
globalThis.XMLHttpRequest = class {
  open(_, name) {
    this.response = read(name);
  }
  send() {}
};
vm.runInThisContext(read('engine_bundle.js').toString());

setImmediate(() => {
  self.onmessage({ data: { enginePort: port } });
  call(APPEND, field(TRACE_DATA, fs.readFileSync(trace)));
  call(FINALIZE);
  for (const query of queries) {
    const marked = `select '<<' || ifnull((${query}), '') || '>>' as value`;
    const reply = call(QUERY, field(QUERY_ARGS, field(1, Buffer.from(marked))));
    console.log(/<<([^']*?)>>/.exec(reply)?.[1] ?? reply);
  }
});
