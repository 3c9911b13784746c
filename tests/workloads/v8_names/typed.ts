// The compiler drops these first lines.
interface Point {
  x: number;
  y?: number;
}

function length(point: Point): number {
  return point.x;
}

declare const require: any;
require('v8').setFlagsFromString('--allow-natives-syntax');
eval('%PrepareFunctionForOptimization(length); length({ x: 1 }); length({ x: 2 });' +
  '%OptimizeFunctionOnNextCall(length); length({ x: 3 });');
length({ y: 1, x: 1 });
