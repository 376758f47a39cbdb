package io.walnotify.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The programs of one major version. PostgreSQL refuses to run as root, so root runs them as {@code nobody}. */
record PostgresInstallation(int major, Path bin) {
    private static final boolean ROOT = "root".equals(System.getProperty("user.name"));
    private static final List<String> AS_NOBODY =
            System.getProperty("os.name", "").startsWith("Mac")
                    ? List.of("/usr/sbin/chroot", "-u", "nobody", "-g", "nobody", "/")
                    : List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups");
    private static final Pattern VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");

    /** The one in {@code WALNOTIFY_PG_BIN}, where that is set. */
    static Optional<PostgresInstallation> fromEnvironment() {
        return Optional.ofNullable(System.getenv("WALNOTIFY_PG_BIN"))
                .filter(bin -> !bin.isBlank())
                .map(bin -> at(Path.of(bin).toAbsolutePath()));
    }

    /** Unpacks what the build fetched. It goes into the workspace, since {@code nobody} may not read the checkout. */
    static PostgresInstallation unpack(int major, Workspace workspace) {
        Path jar = Checkout.built("sandbox/target/postgres").resolve(major + ".jar");
        if (!Files.exists(jar)) {
            throw new SandboxException(
                    "The build does not fetch PostgreSQL " + major + ". Set WALNOTIFY_PG_BIN to its bin folder.");
        }
        Path home = workspace.newFolder("postgresql-" + major);
        return new PostgresInstallation(
                major,
                workspace.whileOpen(() -> Archives.untarFromJar(jar, home)).resolve("bin"));
    }

    private static PostgresInstallation at(Path bin) {
        String problem = "WALNOTIFY_PG_BIN is " + bin + ", which has no working postgres program."
                + " Set it to the output of pg_config --bindir, or unset it.";
        var command = new ProcessBuilder(bin.resolve("postgres").toString(), "--version");
        try (var output = command.start().getInputStream()) {
            var version = VERSION.matcher(new String(output.readAllBytes(), UTF_8));
            if (!version.find()) {
                throw new SandboxException(problem);
            }
            return new PostgresInstallation(Integer.parseInt(version.group(1)), bin);
        } catch (IOException e) {
            throw new SandboxException(problem, e);
        }
    }

    /** The change of user is an exec, so the pid that Java sees is the program's own. */
    List<String> command(String program, String... arguments) {
        var command = new ArrayList<String>(ROOT ? AS_NOBODY : List.of());
        command.add(bin.resolve(program).toString());
        command.addAll(List.of(arguments));
        return command;
    }

    /** Any command, for the server's user and with these programs first on the PATH. */
    List<String> withPath(List<String> words) {
        var command = new ArrayList<String>(ROOT ? AS_NOBODY : List.of());
        command.addAll(List.of("env", "PATH=" + bin + ":" + System.getenv("PATH")));
        command.addAll(words);
        return command;
    }

    /** Makes a file or folder private to the user that the server runs as. */
    static Path handOver(Path path) throws IOException {
        Files.setPosixFilePermissions(
                path, PosixFilePermissions.fromString(Files.isDirectory(path) ? "rwx------" : "rw-------"));
        if (ROOT) {
            Files.setOwner(
                    path, path.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody"));
        }
        return path;
    }
}
