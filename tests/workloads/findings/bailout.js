// Asks for a function to be optimised that is too big for it. Needs --allow-natives-syntax.
const tooBig = eval(`(function tooBig(x) { ${'x = (x * 3 + 1) | 0;'.repeat(10000)} return x; })`);

%PrepareFunctionForOptimization(tooBig);
tooBig(1);
%OptimizeFunctionOnNextCall(tooBig);
tooBig(2);
