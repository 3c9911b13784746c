// Maglev's code for this loop deopts only to make way for Turbofan's.
function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum + i) | 0;
  return sum;
}
%PrepareFunctionForOptimization(spin);
spin(10);
%OptimizeMaglevOnNextCall(spin);
spin(1e8);
