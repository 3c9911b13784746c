// Prices orders: node orders.js [SECONDS]. docs/deopt-loop.md finds and fixes its deopt loop.
const seconds = Number(process.argv[2] ?? 5);
const stored = '{"taxRate": 0.2, "freeShippingFrom": 50, "shipping": 4.9}';
const settings = { currency: 'EUR' };
let usesLeft = 0;

function currentSettings() {
  if (usesLeft-- === 0) {
    Object.setPrototypeOf(settings, JSON.parse(stored));
    usesLeft = 100000;
  }
  return settings;
}

function priceOrder(order) {
  const { taxRate, freeShippingFrom, shipping } = currentSettings();
  let net = 0;
  for (const item of order.items) net += item.price * item.quantity;
  return net * (1 + taxRate) + (net < freeShippingFrom ? shipping : 0);
}

const item = (_, i) => ({ price: 2.5 + i, quantity: 1 + (i % 3) });
const orders = Array.from({ length: 1000 }, (_, id) => ({
  items: Array.from({ length: 1 + (id % 8) }, item),
}));
const end = Date.now() + seconds * 1000;
let priced = 0;

(function runBatch() {
  priced += orders.map(priceOrder).length;
  if (Date.now() < end) setImmediate(runBatch);
  else console.log(`${(priced / seconds / 1e6).toFixed(1)} million orders a second`);
})();
