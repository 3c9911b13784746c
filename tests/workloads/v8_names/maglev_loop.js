// Each round throws Maglev's code for `price` away as soon as it is installed.
class Cart { rate() { return 2; } }
const cart = new Cart();
function price(of) { return of.rate(); }

function main() {
  for (let round = 0; round < 60; round++) {
    while (!%ActiveTierIsMaglev(price)) price(cart);
    Cart.prototype[`patch${round}`] = round;
    price(cart);
  }
}
%NeverOptimizeFunction(main);
main();
