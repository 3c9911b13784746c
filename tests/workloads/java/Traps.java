/**
 * Deoptimises on purpose, in a fraction of a second. Run it with -Xbatch, so that each method is
 * compiled by the time it is surprised. With an argument, it first waits for a line of input.
 * Tests find lines by the comments at their ends.
 */
public class Traps {
    static class Shape {
        int sides() {
            return 4;
        }
    }

    static class Triangle extends Shape {
        @Override
        int sides() {
            return 3;
        }
    }

    /** Kept apart, so that the verifier does not load Triangle along with Traps. */
    static class Loader {
        static Shape triangle() {
            return new Triangle();
        }
    }

    static final int WARM = 20_000;

    static int inner(int x) {
        if (x < 0) { // inner
            return x * x;
        }
        return x + 1;
    }

    static int middle(int x) {
        int doubled = 2 * x;

        // These lines make the step in the line table too long for its one-byte form.
        //
        //
        //
        //
        //
        //
        return inner(doubled); // middle
    }

    static int outer(int x) {
        return middle(x) + 3; // outer
    }

    static int length(String text) {
        try {
            return text.length(); // length
        } catch (NullPointerException expected) {
            return -1;
        }
    }

    /** Its code assumes that Shape has no subclass, and is on the stack when one is loaded. */
    static int sides(Shape shape, Runnable meanwhile) {
        int before = shape.sides();
        meanwhile.run(); // sides
        return before + shape.sides();
    }

    static class Surprise implements Runnable {
        boolean armed;
        Shape made;

        @Override
        public void run() {
            if (armed) {
                made = Loader.triangle();
            }
        }
    }

    static long spin() {
        long sum = 0;
        for (int i = 0; i < 10 * WARM; i++) {
            sum += i ^ sum >> 3;
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            System.out.println("ready");
            System.in.read();
        }
        Shape shape = new Shape();
        Surprise surprise = new Surprise();
        long sum = spin();
        for (int i = 0; i < WARM; i++) {
            sum += outer(i) + length("text") + sides(shape, surprise);
        }
        surprise.armed = true;
        sum += outer(-1) + length(null) + sides(shape, surprise);
        System.out.println(sum);
    }
}
