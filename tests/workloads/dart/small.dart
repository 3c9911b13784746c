// Optimises and deoptimises on purpose, in a fraction of a second. Its output never varies.
//
//   small.dart          does so once
//   small.dart late     prints "ready", and does so after a line of input
//   small.dart again    does so in one new isolate group after another, until its input ends
import 'dart:io';
import 'dart:isolate';

const hot = 100000;

num twice(num value) {
  return value + value; // eager
}

@pragma('vm:never-inline')
num outer(num value) {
  return twice(value) + 1; // inlined call
}

class Shape {
  int sides() => 3;
}

class Square extends Shape {
  int sides() => 4;
}

Shape shape = Shape();

// Square is loaded only when this is compiled. Until then, Shape has no subclass.
@pragma('vm:never-inline')
Shape square() => Square();

@pragma('vm:never-inline')
void change(bool now) {
  if (now) shape = square();
}

@pragma('vm:never-inline')
int measure(bool now) {
  change(now); // lazy
  return shape.sides();
}

// The inliner gives up on this callee by longjmp.
int _guarded(int value) {
  try {
    return 1000 ~/ value;
  } on UnsupportedError {
    return 0;
  }
}

@pragma('vm:never-inline')
int careful(int value) => _guarded(value) + 1;

@pragma('vm:never-inline')
int spin(int rounds) {
  var sum = 0;
  for (var i = 0; i < rounds; i++) {
    sum = (sum * 31 + i) & 0xffffff;
  }
  return sum;
}

int work() {
  num sum = spin(20 * hot);
  for (var i = 0; i < hot; i++) {
    sum += outer(i) + measure(false) + careful(i + 1);
  }
  return (sum + outer(0.5) + measure(true)).toInt();
}

Future<void> main(List<String> arguments) async {
  if (arguments.contains('late')) {
    print('ready');
    stdin.readLineSync();
  }
  if (!arguments.contains('again')) {
    print(work() + work());
    return;
  }
  var open = true;
  stdin.drain<void>().then((_) => open = false);
  while (open) {
    final exit = ReceivePort();
    await Isolate.spawnUri(Platform.script, [], null, onExit: exit.sendPort);
    await exit.first;
  }
}
