public class NullChecks {
    static int size(int[] array) {
        return array.length;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 20; i++) {
            try {
                size(null);
            } catch (NullPointerException expected) {
                // The JVM learnt of it through SIGSEGV.
            }
        }
    }
}
