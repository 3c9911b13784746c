// At the end of a line of input, runs this Node anew with the arguments that it was given.
const [how, ...words] = process.argv.slice(2);

console.log('ready');
process.stdin.once('data', () => {
  if (how === 'exec')
    process.execve(process.execPath, [process.execPath, ...words]);
  const child = require('child_process').spawnSync(process.execPath, words, {stdio: 'inherit'});
  process.exit(child.status ?? 1);
});
