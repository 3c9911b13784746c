// Forces one deopt of each sort. The tests find lines by the comments.
function optimize(f, ...args) {
  %PrepareFunctionForOptimization(f);
  f(...args);
  f(...args);
  %OptimizeFunctionOnNextCall(f);
  f(...args);
}

function leaf(point) {
  return point.x; // leaf
}
function middle(point) {
  return leaf(point) + 1; // middle
}
function outer(point) {
  return middle(point) + 1; // outer
}
%PrepareFunctionForOptimization(leaf);
%PrepareFunctionForOptimization(middle);
optimize(outer, { x: 1 });
outer({ y: 1, x: 1 });

// Each callee breaks an assumption of its optimised caller, which is waiting for it.
function meddler(change) {
  if (change) change();
}
%NeverOptimizeFunction(meddler);

function relay(change) {
  meddler(change); // relay
}
globalThis.limit = 1;
function readsGlobal(change) {
  relay(change); // readsGlobal
  return limit;
}
%PrepareFunctionForOptimization(relay);
optimize(readsGlobal);

class Base { size() { return 1; } }
const thing = new Base();
function callsMethod(object, change) {
  meddler(change); // callsMethod
  return object.size();
}
optimize(callsMethod, thing);

// The second invalidation comes between the first and its deopt.
readsGlobal(() => {
  globalThis.limit = 2;
  callsMethod(thing, () => { Base.prototype.size = () => 2; });
});

function recursive(depth, value) {
  const below = depth ? again(depth - 1, value) : value + 1; // recursive
  return below;
}
function again(depth, value) { return recursive(depth, value); }
%NeverOptimizeFunction(again);
optimize(recursive, 3, 1);
recursive(3, 'text');

// An eager and a lazy deopt at the very same call.
function dispatch(callee, next) {
  return callee(next) + 1; // dispatch
}
function reenter(next) { return next ? dispatch(next) : 0; }
%NeverOptimizeFunction(reenter);
optimize(dispatch, reenter);
dispatch(reenter, () => 0);
