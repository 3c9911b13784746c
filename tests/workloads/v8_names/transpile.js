// A real program with hundreds of deopts: TypeScript, whose folder is the argument.
const fs = require('fs');
const ts = require(`${process.argv[2]}/lib/typescript.js`);

const source = fs.readFileSync(`${process.argv[2]}/lib/lib.es5.d.ts`, 'utf8');
const program = fs.readFileSync(`${process.argv[2]}/lib/typescript.js`, 'utf8').slice(0, 200000);
for (const text of [source, program]) {
  console.log(ts.transpileModule(text, { compilerOptions: { target: 'es5' } }).outputText.length);
}
