// The code for the loop deopts behind it and is kept. In the second call it is invalidated.
class Cart { rate() { return 2; } }
const cart = new Cart();
const fee = { amount: 1 };

function patch(count, now) { if (count === 15 && now) Cart.prototype.extra = 1; }
%NeverOptimizeFunction(patch);

function total(now) {
  let sum = 0;
  for (let count = 0; count < 20; count++) {
    if (count === 10) %OptimizeOsr();
    patch(count, now);
    sum += cart.rate();
  }
  return fee.amount + sum;
}
%PrepareFunctionForOptimization(total);
total(false);
total(true);
