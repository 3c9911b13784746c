// The code of `read` knows one shape, which the garbage collector takes away in each round.
function read(point) { return point.x; }

function round() {
  const point = new (class { constructor() { this.x = 1; } })();
  %ClearFunctionFeedback(read);
  %PrepareFunctionForOptimization(read);
  read(point);
  read(point);
  %OptimizeFunctionOnNextCall(read);
  read(point);
}

for (let count = 0; count < 12; count++) {
  round();
  for (let age = 0; age < 6; age++) gc(); // V8 keeps a shape through a few collections
}
