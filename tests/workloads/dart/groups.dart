// Two functions that are optimised and deoptimised 12 times: once() in 12 isolate groups, one
// time in each, and fickle() in the first group alone. Run it without the background compiler.
import 'dart:io';
import 'dart:isolate';

const hot = 40000, times = 12;

@pragma('vm:never-inline')
num once(num value) => value + value;

// Only the case that has run is optimised for integers, and then a fraction undoes that.
@pragma('vm:never-inline')
num fickle(int which, num x) => switch (which) {
      0 => x + x,
      1 => x - x,
      2 => x * x,
      3 => x + 3,
      4 => x + 4,
      5 => x + 5,
      6 => x + 6,
      7 => x + 7,
      8 => x + 8,
      9 => x + 9,
      10 => x + 10,
      _ => x + 11,
    };

Future<void> main(List<String> arguments) async {
  if (arguments.isNotEmpty) {
    for (var i = 0; i < hot; i++) once(i);
    once(0.5);
    return;
  }
  for (var which = 0; which < times; which++) {
    for (var i = 0; i < hot; i++) fickle(which, i);
    fickle(which, 0.5);
    final exit = ReceivePort();
    await Isolate.spawnUri(Platform.script, ['group'], null, onExit: exit.sendPort);
    await exit.first;
  }
}
