import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * Keeps both compilers busy: it loads one class again and again, and heats each copy.
 *
 *     Churn COPIES [keep]     0 copies: until its input ends. With keep, no copy is unloaded.
 *
 * Every copy must give the same result, which it prints at the end.
 */
public class Churn {
    public static class Work implements IntUnaryOperator {
        @Override
        public int applyAsInt(int seed) {
            int hash = seed;
            for (int i = 0; i < 8; i++) {
                hash = (hash & 1) == 0 ? hash * 31 + i : Integer.rotateLeft(hash, 5) ^ i;
            }
            return hash;
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator load(byte[] bytes) throws ReflectiveOperationException {
            Class<?> copy = defineClass(null, bytes, 0, bytes.length);
            return (IntUnaryOperator) copy.getConstructor().newInstance();
        }
    }

    static volatile boolean ended;

    static void watchInput() {
        Thread watcher = new Thread() {
            @Override
            public void run() {
                try {
                    System.in.readAllBytes();
                } catch (java.io.IOException error) {
                    error.printStackTrace();
                }
                ended = true;
            }
        };
        watcher.start();
    }

    static int heat(IntUnaryOperator work) {
        int sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += work.applyAsInt(i);
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        int copies = Integer.parseInt(arguments[0]);
        byte[] bytes = Churn.class.getResourceAsStream("Churn$Work.class").readAllBytes();
        List<IntUnaryOperator> kept = new ArrayList<>();
        int expected = heat(new Work());

        if (copies == 0) {
            watchInput();
        }
        System.out.println("ready");
        for (int done = 0; copies == 0 ? !ended : done < copies; done++) {
            IntUnaryOperator work = new Loader().load(bytes);
            if (heat(work) != expected) {
                throw new AssertionError("a copy gave another result");
            }
            if (arguments.length > 1) {
                kept.add(work);
            }
        }
        System.out.println(expected);
    }
}
