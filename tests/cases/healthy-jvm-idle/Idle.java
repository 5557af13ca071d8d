import java.util.concurrent.LinkedBlockingQueue;

public class Idle {
    public static void main(String[] arguments) throws InterruptedException {
        System.out.println("READY");
        new LinkedBlockingQueue<String>().take();
    }
}
