// Changes what the background compiler has assumed, while it is still at work on slow().
// The argument says what: `field` or `class`.
import 'dart:io';

class Box {
  Object content = 1;
  int weight() => 3;
}

class Crate extends Box {
  int weight() => 4;
}

final box = Box();

@pragma('vm:never-inline')
Box crate() => Crate();

@pragma('vm:prefer-inline')
int once(int x) => (x * 31 + box.content.hashCode) ~/ box.weight() + (x.isEven ? x >> 2 : x % 7);
@pragma('vm:prefer-inline')
int four(int x) => once(once(once(once(x))));
@pragma('vm:prefer-inline')
int sixteen(int x) => four(four(four(four(x))));
@pragma('vm:prefer-inline')
int many(int x) => sixteen(sixteen(sixteen(sixteen(x))));

@pragma('vm:never-inline')
int slow(int x, bool all) => all ? many(many(many(many(many(many(x)))))) : x;

// The test answers once the VM's log shows the compile, and again once it shows its end.
void main(List<String> arguments) {
  for (var i = 0; i < 40000; i++) {
    slow(i, i < 20);
  }
  stdin.readLineSync();
  if (arguments.first == 'field') {
    box.content = 'text';
  } else {
    crate();
  }
  stdin.readLineSync();
}
