package io.walnotify.cli;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.tools.settings.SettingsFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.Stack;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/**
 * The {@code --config} option. Before its command is parsed, each of the file's settings becomes an argument, unless the
 * command line has that option. So every option can be in the file, and is checked in the same way in both places.
 *
 * <p>Picocli's default values would not do, since it expands {@code $$} and {@code ${…}} in them, even in a password.
 */
final class ConfigOption {
    private static final String NAME = "--config";

    @Option(
            names = NAME,
            paramLabel = "FILE",
            description =
                    "A file with any of these options, as lines such as port=6432. The command line overrides it.")
    @Nullable
    Path file;

    private record Setting(Path file, String key, String value) {
        String problem(String text) {
            return Printable.escape(file.toString()) + ": " + Printable.quote(key) + " " + text;
        }
    }

    /** The options that the file has supplied. */
    private final Map<ArgSpec, Setting> supplied = new HashMap<>();

    /** A command that has this option names this as its preprocessor. */
    static final class Expansion implements IParameterPreprocessor {
        @Override
        @SuppressWarnings("JdkObsolete") // Picocli's choice. The next argument is on top.
        public boolean preprocess(Stack<String> args, CommandSpec command, ArgSpec none, Map<String, Object> info) {
            List<String> typed = new ArrayList<>(args);
            Collections.reverse(typed);
            of(command).orElseThrow().arguments(command, typed).forEach(args::push);
            return false;
        }
    }

    /** The error's message. If the fault is in a value from the file, it says so, and shows no password. */
    static String messageOf(ParameterException error) {
        String message = String.valueOf(error.getMessage());
        ArgSpec option = error.getArgSpec();
        Setting setting = of(error.getCommandLine().getCommandSpec())
                .map(config -> config.supplied.get(option))
                .orElse(null);
        if (setting == null) {
            return message;
        }
        // A URL's errors never quote its password. Other types' errors quote whatever they were given.
        return option.type() != DatabaseUrl.class && Main.mayHoldPassword(setting.value())
                ? setting.problem("has a value that is not valid.")
                : setting.problem("has a value that is not valid: "
                        + message.replaceFirst("^Invalid value for option '[^']*'( \\(\\S*\\))?: ", ""));
    }

    private static Optional<ConfigOption> of(CommandSpec command) {
        return command.mixins().values().stream()
                .map(CommandSpec::userObject)
                .filter(ConfigOption.class::isInstance)
                .map(ConfigOption.class::cast)
                .findFirst();
    }

    /** Picocli takes no option's name as a value, so the names among the arguments are the options that were given. */
    private List<String> arguments(CommandSpec command, List<String> typed) {
        Set<OptionSpec> given = typed.stream()
                .map(argument -> command.optionsMap().get(argument.split("=", 2)[0]))
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        Path named = fileIn(command, typed);
        if (named == null || given.stream().anyMatch(ConfigOption::asksForHelp)) {
            return List.of();
        }
        read(command, named).forEach((option, setting) -> {
            if (!given.contains(option)) {
                supplied.put(option, setting);
            }
        });
        return supplied.entrySet().stream()
                .map(entry -> argument(command, (OptionSpec) entry.getKey(), entry.getValue()))
                .toList();
    }

    private static @Nullable Path fileIn(CommandSpec command, List<String> typed) {
        for (int i = 0; i < typed.size(); i++) {
            if (typed.get(i).startsWith(NAME + "=")) {
                return Path.of(typed.get(i).substring(NAME.length() + 1));
            }
            if (typed.get(i).equals(NAME)
                    && i + 1 < typed.size()
                    && !command.optionsMap().containsKey(typed.get(i + 1))) {
                return Path.of(typed.get(i + 1));
            }
        }
        return null;
    }

    private static boolean asksForHelp(OptionSpec option) {
        return option.usageHelp() || option.versionHelp();
    }

    private static Map<OptionSpec, Setting> read(CommandSpec command, Path file) {
        Map<OptionSpec, Setting> settings = new HashMap<>();
        try {
            SettingsFile.read(file).forEach((key, value) -> {
                Setting setting = new Setting(file, key, value);
                if (settings.put(optionFor(command, setting), setting) != null) {
                    throw wrong(command, setting, "is also set under another spelling. Keep one.");
                }
            });
        } catch (WalNotifyException e) {
            throw new ParameterException(command.commandLine(), e.getMessage(), e);
        }
        return settings;
    }

    /** A key may keep its leading dashes, and be spelled as in postgresql.conf or a Java properties file. */
    private static OptionSpec optionFor(CommandSpec command, Setting setting) {
        String name = "--"
                + setting.key().replaceFirst("^--", "").replaceAll("[_.]", "-").toLowerCase(Locale.ROOT);
        OptionSpec option = command.optionsMap().get(name);
        if (option == null) {
            throw wrong(command, setting, "is not a key. The keys are the names of the command's options.");
        }
        if (name.equals(NAME) || asksForHelp(option)) {
            throw wrong(command, setting, "can be given only on the command line.");
        }
        return option;
    }

    private static String argument(CommandSpec command, OptionSpec option, Setting setting) {
        String value = setting.value();
        if (value.isEmpty()) {
            throw wrong(command, setting, "has no value. Give it one, or remove it.");
        }
        if (value.contains("${")) {
            throw wrong(
                    command,
                    setting,
                    "names a variable, which this file does not expand. Write the value itself, or give a password in PGPASSWORD.");
        }
        if (option.typeInfo().isBoolean()) {
            value = switch (value.toLowerCase(Locale.ROOT)) {
                case "true", "on", "yes", "1" -> "true";
                case "false", "off", "no", "0" -> "false";
                default -> throw wrong(command, setting, "must be true or false.");
            };
        } else if (option.type() == Path.class) {
            value = setting.file().resolveSibling(value).toString();
        }
        return option.longestName() + "=" + value;
    }

    private static ParameterException wrong(CommandSpec command, Setting setting, String problem) {
        return new ParameterException(command.commandLine(), setting.problem(problem));
    }
}
