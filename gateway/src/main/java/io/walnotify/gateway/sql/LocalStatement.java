package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A statement that a listen-only gateway answers without a server: a subscription, or transaction control around one. */
public record LocalStatement(String tag, Command command) {
    private static final Pattern BEGIN = Pattern.compile(
            "(begin( work| transaction)?|start transaction)( ,| isolation| level| serializable| repeatable| read| committed| uncommitted| write| only| not| deferrable){0,12}");
    private static final Pattern END = Pattern.compile("(commit|end|rollback|abort)( work| transaction)?");
    private static final int MOST_WORDS = 16;

    /** The statements of a text, or null if any of them needs a server. */
    public static @Nullable List<LocalStatement> parse(
            byte[] text, int start, int end, Dialect dialect, LongConsumer reserve) {
        List<LocalStatement> statements = new ArrayList<>();
        Lexer lexer = new Lexer(text, start, end, dialect);
        StatementLimit limit = new StatementLimit(reserve);
        Classifier classifier = new Classifier(text, dialect, limit);
        List<Token> tokens = new ArrayList<>();
        for (Token token = lexer.next(); token != null || !tokens.isEmpty(); token = lexer.next()) {
            if (token != null && !token.is(text, ";")) {
                tokens.add(token);
            } else if (!tokens.isEmpty()) {
                limit.count();
                LocalStatement statement = of(classifier.classify(tokens, List.of()), tokens, text);
                if (statement == null) {
                    return null;
                }
                statements.add(statement);
                tokens.clear();
            }
            if (tokens.size() > MOST_WORDS) {
                return null;
            }
        }
        return statements;
    }

    private static @Nullable LocalStatement of(Command command, List<Token> tokens, byte[] text) {
        if (command instanceof Command.Subscribe subscribe) {
            boolean unnamed = subscribe.changes().stream().anyMatch(change -> "".equals(change.channel()));
            return unnamed ? null : new LocalStatement(subscribe.tag(), command);
        }
        String words = tokens.stream()
                .map(token -> new String(text, token.start(), token.end() - token.start(), ISO_8859_1)
                        .toLowerCase(Locale.ROOT))
                .collect(Collectors.joining(" "));
        if (BEGIN.matcher(words).matches()) {
            return new LocalStatement(words.startsWith("begin") ? "BEGIN" : "START TRANSACTION", Command.OTHER);
        }
        if (END.matcher(words).matches()) {
            return new LocalStatement(command instanceof Command.Commit ? "COMMIT" : "ROLLBACK", command);
        }
        return words.equals("discard all") ? new LocalStatement("DISCARD ALL", Command.Subscribe.DISCARD_ALL) : null;
    }

    /** The heap that it takes, in bytes. */
    public long footprint() {
        return StatementLimit.FOOTPRINT
                * (command instanceof Command.Subscribe subscribe
                        ? subscribe.changes().size()
                        : 1L);
    }

    public boolean beginsTransaction() {
        return command instanceof Command.Other;
    }

    public boolean endsTransaction() {
        return command instanceof Command.Commit || command instanceof Command.Rollback;
    }
}
