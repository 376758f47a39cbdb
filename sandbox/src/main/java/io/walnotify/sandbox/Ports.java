package io.walnotify.sandbox;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Scanner;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Hands out loopback ports, each once per JVM. They lie outside the ephemeral range, where any outgoing connection
 * could take the port of a server that is down for a restart.
 */
final class Ports {
    static final String HOST = "127.0.0.1";

    private static final Path LINUX_RANGE = Path.of("/proc/sys/net/ipv4/ip_local_port_range");
    private static final int LOWEST = 10_000;
    private static final int HIGHEST = 65_535;
    private static final Range EPHEMERAL = ephemeralRange();
    private static final Set<Integer> TAKEN = ConcurrentHashMap.newKeySet();

    private record Range(int first, int last) {
        boolean contains(int port) {
            return first <= port && port <= last;
        }
    }

    private Ports() {}

    static int next() {
        // Where the ephemeral range covers everything, a port inside it has to do.
        boolean anywhere = EPHEMERAL.contains(LOWEST) && EPHEMERAL.contains(HIGHEST);
        // At random, so that sandboxes in other JVMs rarely want the same one.
        return ThreadLocalRandom.current()
                .ints(HIGHEST, LOWEST, HIGHEST + 1)
                .filter(port -> (anywhere || !EPHEMERAL.contains(port)) && TAKEN.add(port) && isFree(port))
                .findFirst()
                .orElseThrow(() -> new SandboxException("No port is free on " + HOST));
    }

    private static boolean isFree(int port) {
        try (var probe = new ServerSocket()) {
            probe.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            return true;
        } catch (IOException inUse) {
            return false;
        }
    }

    private static Range ephemeralRange() {
        if (!Files.exists(LINUX_RANGE)) {
            return new Range(49_152, HIGHEST);
        }
        try (var bounds = new Scanner(Files.newBufferedReader(LINUX_RANGE))) {
            return new Range(bounds.nextInt(), bounds.nextInt());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
