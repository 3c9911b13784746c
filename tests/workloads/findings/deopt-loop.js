// Each kind of order first appears once `total` is optimised, so each costs a deopt and a compile.
function price(order) {
  switch (order.kind) {
    case 0: return order.amount + 1;
    case 1: return order.amount + 2;
    case 2: return order.amount + 3;
    case 3: return order.amount + 4;
    case 4: return order.amount + 5;
    case 5: return order.amount + 6;
    case 6: return order.amount + 7;
    case 7: return order.amount + 8;
    case 8: return order.amount + 9;
    case 9: return order.amount + 10;
    case 10: return order.amount + 11;
    case 11: return order.amount + 12;
    case 12: return order.amount + 13;
    case 13: return order.amount + 14;
  }
}

function total(orders) {
  let sum = 0;
  for (let i = 0; i < orders.length; i++) sum += price(orders[i]);
  return sum;
}

for (let kind = 0; kind < 14; kind++) {
  const orders = Array.from({ length: 20 }, () => ({ kind, amount: 1 }));
  for (let call = 0; call < 20000; call++) total(orders);
}
