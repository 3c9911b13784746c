// Heats and then deoptimises one new function after another until its input ends. Each must give
// the same result, which it prints once.
let open = true;
let first;

function round(serial) {
  const mix = new Function('a', 'b', `/* ${serial} */ return (a * 31 + b) % 1000003;`);
  const sum = new Function('mix', 'step', `/* ${serial} */
    let total = 0;
    for (let i = 0; i < 20000; i++) total = mix(total, step);
    return total;`);
  const result = `${sum(mix, 1)} ${sum(mix, 1)} ${sum(mix, 0.5)}`;
  if (first === undefined)
    console.log(first = result);
  if (result !== first)
    throw new Error(`round ${serial} gave ${result}`);
  if (open)
    setImmediate(round, serial + 1);
}

process.stdin.on('end', () => { open = false; }).resume();
round(0);
