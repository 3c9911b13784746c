// Members of extensions. A comment after each gives the name that a user expects.
extension Numbers on List<int> {
  static List<int> cache = [1]; // is: Numbers.init:cache
  static List<int> make() => [2]; // is: Numbers.make
  int twice() => first * 2; // is: Numbers.twice
  int get head => first; // is: Numbers.get:head
  set head(int value) => first = value; // is: Numbers.set:head
  int operator |(int other) => first | other; // is: Numbers.|
}

extension _Hidden on String {
  int _size() => length; // is: _Hidden._size
}

extension type Id(int value) { // is: Id.new
  Id.zero() : value = 0; // is: Id.zero
  int next() => value + 1; // is: Id.next
}

void main() {
  final list = Numbers.make()..head = Numbers.cache.head;
  print(list.twice() + (list | 4) + 'a'._size() + Id(1).next() + Id.zero().value);
}
