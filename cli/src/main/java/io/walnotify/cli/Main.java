package io.walnotify.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.util.Map;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Runs a command. Results go to standard output and logs to standard error, both in UTF-8. */
@Command(
        name = "walnotify",
        description = "PostgreSQL notifications on the WAL, for Kafka and for hot standbys.",
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        scope = ScopeType.INHERIT,
        footer = "%nExit codes: 0 success, 1 failure, 2 wrong call.",
        subcommands = {
            DemoCommand.class,
            InstallCommand.class,
            UninstallCommand.class,
            TailCommand.class,
            RunCommand.class,
            TopicCommand.class,
            GatewayCommand.class,
            RelayCommand.class,
            DoctorCommand.class,
            StatusCommand.class,
            SubscriptionsCommand.class,
            MoveSlotCommand.class,
            DropSlotCommand.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.setErr(new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8));
        Thread.setDefaultUncaughtExceptionHandler(Main::threadFailed);
        // By default Netty records a stack trace for every 128th buffer. The tests look for leaks, in every buffer.
        System.getProperties().putIfAbsent("io.netty.leakDetection.level", "disabled");

        PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), true, UTF_8);
        Termination.exit(execute(args, System.getenv(), out, new PrintWriter(System.err, true, UTF_8)));
    }

    /** Parses the arguments, runs the command on this thread, and returns its exit code. The environment completes database URLs. */
    public static int execute(String[] args, Map<String, String> environment, PrintWriter out, PrintWriter err) {
        return new CommandLine(new Main())
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .registerConverter(DatabaseUrl.class, text -> convert(() -> DatabaseUrl.parse(text, environment)))
                .registerConverter(SlotName.class, text -> convert(() -> new SlotName(text)))
                .setParameterExceptionHandler(Main::wrongCall)
                .setExecutionExceptionHandler(Main::failure)
                .execute(args);
    }

    /** A process that has lost a thread could look healthy and deliver nothing, so it ends, for its supervisor to restart. */
    private static void threadFailed(Thread thread, Throwable failure) {
        try {
            LoggerFactory.getLogger(Main.class)
                    .error("Stopping, since thread {} has failed", thread.getName(), failure);
        } finally {
            Runtime.getRuntime().halt(ExitCode.SOFTWARE);
        }
    }

    /** Picocli would quote the value, password and all, with any other exception. */
    private static <T> T convert(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (WalNotifyException | IllegalArgumentException e) {
            throw new CommandLine.TypeConversionException(e.getMessage());
        }
    }

    private static int wrongCall(ParameterException error, String[] args) {
        PrintWriter err = error.getCommandLine().getErr();
        String message = ConfigOption.messageOf(error);
        // The message quotes misplaced arguments, and any that is more than a word may hold a password.
        for (String arg : args) {
            String value = arg.replaceFirst("^--[\\w-]+=", "");
            if (mayHoldPassword(value) && !value.matches("--[\\w-]+")) {
                message = message.replace(value, "…");
            }
        }
        err.println("walnotify: " + message);
        UnmatchedArgumentException.printSuggestions(error, err);
        err.println("Try '" + error.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    static boolean mayHoldPassword(String value) {
        return value.matches("(?is).*(://|@|password).*");
    }

    private static int failure(Exception error, CommandLine command, CommandLine.ParseResult parsed) throws Exception {
        if (!(error instanceof WalNotifyException)) {
            throw error;
        }
        command.getErr().println("walnotify: " + error.getMessage());
        return ExitCode.SOFTWARE;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"walnotify " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
