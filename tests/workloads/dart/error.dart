// A function that the compiler gives up on by longjmp: its integer type has no size on Linux.
import 'dart:ffi';

@AbiSpecificIntegerMapping({Abi.windowsX64: Int32()})
final class Elsewhere extends AbiSpecificInteger {
  const Elsewhere();
}

void main() {
  try {
    DynamicLibrary.process().lookupFunction<Elsewhere Function(), int Function()>('getpid')();
  } catch (error) {
    print(error);
  }
}
