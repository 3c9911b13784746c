import java.util.HashMap;
import java.util.Map;

/** Two methods that C2 gives up on, once its limits are lowered. */
public class Bailouts {
    /** It takes a new branch each time that it has been optimised. */
    static int fickle(int which, int x) {
        if (which == 1) {
            return x * 3;
        }
        if (which == 2) {
            return x >> 2;
        }
        if (which == 3) {
            return x ^ 77;
        }
        return x + 1;
    }

    /** With all that is inlined into it, it takes thousands of nodes. */
    static int large(Map<Integer, Integer> counts, int x) {
        counts.put(x & 63, counts.getOrDefault(x & 31, 0) + 1);
        counts.remove(x & 15);
        return new StringBuilder().append(x).append('-').append(counts.size()).reverse().length();
    }

    public static void main(String[] arguments) {
        Map<Integer, Integer> counts = new HashMap<>();
        long sum = 0;
        for (int which = 0; which < 4; which++) {
            for (int i = 0; i < 10_000; i++) {
                sum += fickle(which, i) + large(counts, i);
            }
        }
        System.out.println(sum);
    }
}
