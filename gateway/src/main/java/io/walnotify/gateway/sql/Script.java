package io.walnotify.gateway.sql;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * The text of a Query or a Parse, split into statements. The server answers each statement that is not empty with one
 * command tag, so a statement's index says which tag is its own.
 *
 * @param steps the statements that are not {@link Command#OTHER}
 * @param count the number of all statements
 * @param footprint the heap that it takes to remember the steps, in bytes
 */
public record Script(List<Step> steps, int count, long footprint) {
    /** A statement, without its semicolon. */
    public record Step(int index, Span span, Command command) {}

    /** No statement that matters here has more tokens. */
    private static final int HEAD = 8;

    /**
     * Splits a range of the text.
     *
     * @param findsNotify whether the calls of functions that notify are looked for
     * @param reserve told the bytes of heap before they are taken, and may throw
     */
    public static Script parse(
            byte[] text, int start, int end, Dialect dialect, boolean findsNotify, LongConsumer reserve) {
        Lexer lexer = new Lexer(text, start, end, dialect);
        List<Step> steps = new ArrayList<>();
        StatementLimit limit = new StatementLimit(reserve);
        Classifier classifier = new Classifier(text, dialect, limit);
        int count = 0;
        for (Token first = lexer.next(); first != null; first = lexer.next()) {
            if (!first.is(text, ";")) {
                Step step =
                        statement(count++, first, lexer, text, classifier, new CallFinder(text, limit, findsNotify));
                if (!(step.command() instanceof Command.Other)) {
                    limit.count();
                    steps.add(step);
                }
            }
        }
        return new Script(steps, count, limit.footprint());
    }

    /** A semicolon ends a statement except in parentheses, as in CREATE RULE, and in a routine's BEGIN ATOMIC body. */
    private static Step statement(
            int index, Token first, Lexer lexer, byte[] text, Classifier classifier, CallFinder calls) {
        List<Token> head = new ArrayList<>(HEAD);
        int depth = 0;
        boolean inBody = false;
        boolean betweenBodyStatements = false;
        Token last = first;
        Token beforeLast = first;
        String computedSetting = null;
        for (Token token = first; token != null; beforeLast = last, last = token, token = lexer.next()) {
            boolean semicolon = depth == 0 && token.is(text, ";");
            if (semicolon && !inBody) {
                break;
            }
            depth += token.is(text, "(") ? 1 : token.is(text, ")") ? -1 : 0;
            boolean opensBody = !inBody
                    && depth == 0
                    && token.is(text, "atomic")
                    && last.is(text, "begin")
                    && isRoutine(head, text);
            // Any other END closes a CASE, or is a column's label.
            inBody = opensBody || (inBody && !(betweenBodyStatements && token.is(text, "end")));
            betweenBodyStatements = opensBody || semicolon;
            if (head.size() < HEAD) {
                head.add(token);
            }
            calls.see(token, depth);
            if (computedSetting == null && depth > 0 && beforeLast.is(text, "set_config") && first.is(text, "select")) {
                computedSetting = classifier.settingNamedBy(token);
            }
        }
        Command command = computedSetting == null
                ? classifier.classify(head, calls.found())
                : new Command.Assign(computedSetting, ListenSettings.UNREADABLE, false);
        return new Step(index, new Span(first.start(), last.end()), command);
    }

    private static boolean isRoutine(List<Token> head, byte[] text) {
        if (head.size() < 4 || !head.get(0).is(text, "create")) {
            return false;
        }
        Token kind = head.get(head.get(1).is(text, "or") ? 3 : 1);
        return kind.is(text, "function") || kind.is(text, "procedure");
    }

    /** Whether the text is read alike in every dialect: it is ASCII, and has no backslash. */
    public static boolean isPortable(byte[] text, int start, int end) {
        for (int i = start; i < end; i++) {
            if (text[i] < 0 || text[i] == '\\') {
                return false;
            }
        }
        return true;
    }

    /** Whether a keyword's letters are anywhere in the text, be it in what looks like a comment or a string. */
    public static boolean mentions(String keyword, byte[] text, int start, int end) {
        int length = keyword.length();
        for (int i = start; i + length <= end; i++) {
            if ((text[i] | 0x20) == keyword.charAt(0) && new Token(Token.Kind.WORD, i, i + length).is(text, keyword)) {
                return true;
            }
        }
        return false;
    }

    public boolean has(Class<? extends Command> kind) {
        return steps.stream().anyMatch(step -> kind.isInstance(step.command()));
    }

    public boolean readsChannels() {
        return steps.stream().anyMatch(step -> Command.Calling.readsChannels(step.command()));
    }
}
