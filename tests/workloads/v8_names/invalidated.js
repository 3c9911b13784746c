// Each round throws the code of `price` away while it is not running, so it never deopts.
class Cart { rate() { return 2; } }
const cart = new Cart();
function price(of) { return of.rate(); }

for (let round = 0; round < 30; round++) {
  %ClearFunctionFeedback(price);
  %PrepareFunctionForOptimization(price);
  price(cart);
  price(cart);
  %OptimizeFunctionOnNextCall(price);
  price(cart);
  Cart.prototype[`patch${round}`] = round;
}
