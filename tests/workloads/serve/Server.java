import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A small JSON service on a free port of loopback. */
public class Server {
    record Product(int id, String name, int price) {}

    static final List<Product> PRODUCTS =
        IntStream.range(0, 200).mapToObj(id -> new Product(id, "item " + id, id * 7 % 101)).toList();
    static int turn;

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            int limit = 20 + turn++ % 60;
            byte[] body = PRODUCTS.stream().filter(product -> product.price() < limit)
                .sorted(Comparator.comparingInt(Product::price)).limit(20)
                .map(product -> "{\"id\":" + product.id() + ",\"name\":\"" + product.name() + "\"}")
                .collect(Collectors.joining(",", "[", "]")).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
        System.out.println("port " + server.getAddress().getPort());
    }
}
