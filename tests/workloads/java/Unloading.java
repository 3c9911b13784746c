import java.nio.charset.StandardCharsets;

/**
 * Heats COUNT classes, which differ in their own name or else in that of a method. Each is soon
 * unloaded, and leaves its addresses to a later one.
 *
 *     Unloading COUNT Part|step
 */
public class Unloading {
    public static class Part0000 implements Runnable {
        static int step0000(int x) {
            return x * x + 1;
        }

        @Override
        public void run() {
            for (int i = 0; i < 500; i++) {
                step0000(i);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        String original = new String(
            Unloading.class.getResourceAsStream("Unloading$Part0000.class").readAllBytes(),
            StandardCharsets.ISO_8859_1);
        for (int part = 1; part <= Integer.parseInt(arguments[0]); part++) {
            String renamed = original.replace(arguments[1] + "0000", arguments[1] + (1000 + part));
            new Changes.Loader().load(renamed.getBytes(StandardCharsets.ISO_8859_1)).run();
            if (part % 4 == 0) {
                System.gc();
            }
        }
    }
}
