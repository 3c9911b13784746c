// Functions of every sort. A comment after each gives the name that a user expects.
'use strict';
const { Worker } = require('worker_threads');

function declared(x) { return x; } // is: declared
const arrow = (x) => x; // is: arrow
const tools = { inner: {} };
tools.inner.inferred = function (x) { return x; }; // is: tools.inner.inferred
class Shape {
  constructor(side) { this.side = side; } // is: Shape
  get area() { return this.side ** 2; } // is: get area
  set area(area) { this.side = area ** 0.5; } // is: set area
  method() { return this.#hidden(); } // is: method
  #hidden() { return 1; } // is: #hidden
  static make() { return new Shape(2); } // is: make
}
function größe() { return 1; } // is: größe
function 面積() { return 1; } // is: 面積
function 𠮷() { return 1; } // is: 𠮷
tools.inner.幅広い名前 = function () { return 1; }; // is: tools.inner.幅広い名前
const first = { twin() { return 1; } }; // is: twin
const second = { twin() { return 2; } }; // is: twin
const odd = { 'a"b\\c'() { return 1; } }; // is: a"b\c
async function* stream() { yield 1; } // is: stream

declared(arrow(tools.inner.inferred(größe() + 面積() + 𠮷() + tools.inner.幅広い名前())));
[1].map(function (x) { return x; }); // is:
const shape = Shape.make();
shape.area = shape.area + shape.method() + first.twin() + second.twin() + odd['a"b\\c']();
stream().next();

// A ScopeInfo with many locals keeps their names in a table.
const locals = Array.from({ length: 90 }, (_, i) => `v${i}`);
(0, eval)(`(function crowded() { let ${locals}; return () => [${locals}]; })`)();
eval('\n(function evaluated() { return 1; })')();
eval('\n(function evaluated() { return 2; })')();
eval('\n\n(function labelled() { return 1; }) //# sourceURL=template.js')();
(0, eval)(`(function ${'long'.repeat(5000)}() {})`)();
new Function('return function made() { return 1; }')()();
require('vm').runInThisContext('(function shifted() {})', {
  filename: 'page.html', lineOffset: 10, columnOffset: 20,
})();
import('./module.mjs');

// Each worker numbers its scripts from the start, and these two are of one length.
for (const name of ['workerA', 'workerB']) {
  new Worker(`(function ${name}() {})()`, { eval: true });
}
