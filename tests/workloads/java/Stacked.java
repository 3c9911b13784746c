/**
 * A long loop that neither compiler can enter by OSR, and short calls of its method: some as the
 * loop begins, and some after it.
 *
 *     Stacked EARLY LATE
 */
public class Stacked {
    static void call(int count) {
        for (int i = 0; i < count; i++) {
            loop(2, 0);
        }
    }

    /** The first argument of max() is on the stack throughout the loop. */
    static int loop(int rounds, int calls) {
        call(calls);
        return Math.max(rounds, switch (rounds) {
            default -> {
                int sum = 0;
                for (int i = 0; i < rounds; i++) {
                    sum += i ^ sum;
                }
                yield sum;
            }
        });
    }

    public static void main(String[] arguments) {
        loop(1_000_000, Integer.parseInt(arguments[0]));
        call(Integer.parseInt(arguments[1]));
    }
}
