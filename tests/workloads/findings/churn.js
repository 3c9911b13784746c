// A template engine without a cache: it builds, and heats up, new functions for argv[2] seconds.
let templates = 0;

function render() {
  const steps = Array.from({ length: 40 }, (_, i) => `x = (x * ${i + 3} + ${templates++}) | 0;`);
  const template = new Function('x', `${steps.join('')} return x;`);
  for (let i = 0; i < 30000; i++) template(i);
}

const timer = setInterval(render, 15);
setTimeout(() => clearInterval(timer), 1000 * Number(process.argv[2]));
