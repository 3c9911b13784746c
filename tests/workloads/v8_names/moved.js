// Optimises one function again and again, while the garbage collector moves all that names it.
function survivor(x) { return x + 1; }

for (let round = 0; round < 5; round++) {
  %PrepareFunctionForOptimization(survivor);
  survivor(1);
  %OptimizeFunctionOnNextCall(survivor);
  survivor(2);
  %DeoptimizeFunction(survivor);
  gc();
}
