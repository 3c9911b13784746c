import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;

/**
 * Pulls the ground from under compiled code.
 *
 *     Changes bounds      passes an array that is too short to a hot method
 *     Changes redefine    heats sum(); after a line of input, heats Part and redefines it; ends
 *                         after another. This class must be an agent too
 *     Changes copies      loads one class 12 times, and makes each copy trap once
 */
public class Changes {
    static final int WARM = 20_000;
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** C1 checks all four indexes at once. */
    static int sum(int[] numbers) {
        return numbers[0] + numbers[1] + numbers[2] + numbers[3];
    }

    static void passBounds() {
        for (int i = 0; i < WARM; i++) {
            sum(new int[4]);
        }
        try {
            sum(new int[3]);
        } catch (ArrayIndexOutOfBoundsException expected) {
            System.out.println("caught");
        }
    }

    public static class Part implements Runnable {
        static int surprised(int x) {
            return x < 0 ? x * x : x + 1;
        }

        @Override
        public void run() {
            for (int i = WARM; i >= -1; i--) {
                surprised(i);
            }
        }
    }

    static byte[] bytesOfPart() throws Exception {
        return Changes.class.getResourceAsStream("Changes$Part.class").readAllBytes();
    }

    static class Loader extends ClassLoader {
        Runnable load(byte[] bytes) throws Exception {
            Class<?> copy = defineClass(null, bytes, 0, bytes.length);
            return (Runnable) copy.getConstructor().newInstance();
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("bounds")) {
            passBounds();
        } else if (arguments[0].equals("redefine")) {
            passBounds();
            System.in.read();
            new Part().run();
            instrumentation.redefineClasses(new ClassDefinition(Part.class, bytesOfPart()));
            System.in.read();
        } else {
            for (int copy = 0; copy < 12; copy++) {
                new Loader().load(bytesOfPart()).run();
            }
        }
    }
}
