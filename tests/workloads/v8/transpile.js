// The TypeScript compiler on a part of its own library: node transpile.js PATH_OF_TYPESCRIPT [LINES]
const fs = require('fs');
const path = require('path');

const library = path.resolve(process.argv[2], 'lib');
const ts = require(path.join(library, 'typescript.js'));
const lines = fs.readFileSync(path.join(library, 'typescript.js'), 'utf8').split('\n');
const source = lines.slice(0, Number(process.argv[3] ?? 12000)).join('\n');

console.log(ts.transpileModule(source, { compilerOptions: { target: 'es5' } }).outputText.length);
