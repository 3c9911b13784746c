// Isolates of one group run the same code at once, and it is invalidated while they are suspended
// in it: at an await, and inside generators.
import 'dart:convert';
import 'dart:isolate';

class Shape {
  int sides() => 3;
}

class Square extends Shape {
  int sides() => 4;
}

@pragma('vm:never-inline')
Shape square() => Square();

Iterable<int> counted(Shape shape, int count) sync* {
  for (var i = 0; i < count; i++) {
    yield i + shape.sides();
  }
}

Future<num> awaited(Shape shape, num value) async {
  await null;
  return value + value + shape.sides();
}

Future<int> work(int number) async {
  final word = RegExp('é[a-z]+@12');
  var shape = Shape();
  num sum = 0;
  for (final i in counted(shape, 60000)) {
    if (i == 50000 + number) shape = square();
    sum += await awaited(shape, i < 55000 ? i : i / 2);
    if (i % 16 == 0) sum += word.allMatches(jsonEncode({'éa@12': i})).length;
  }
  return sum.toInt();
}

Future<void> main() async {
  print(await Future.wait([for (var i = 0; i < 4; i++) Isolate.run(() => work(i))]));
}
