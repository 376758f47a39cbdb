package io.walnotify.gateway.sql;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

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

    /** Why a text is read, which decides how much of it is. */
    public enum Purpose {
        /** To pass it on to a server. */
        RELAY,
        /** The same, with the calls that notify replaced, so that the primary can be sent their notifications. */
        FORWARD,
        /** To answer it without a server. Reading ends at the first statement that is not {@link Command.Local}. */
        ANSWER
    }

    /** No statement that matters on its way to a server has more tokens. */
    private static final int HEAD = 8;

    /**
     * Splits a range of the text.
     *
     * @param reserve told the bytes of heap before they are taken, and may throw
     */
    public static Script parse(
            byte[] text, int start, int end, Dialect dialect, Purpose purpose, LongConsumer reserve) {
        Lexer lexer = new Lexer(text, start, end, dialect);
        List<Step> steps = new ArrayList<>();
        StatementLimit limit = new StatementLimit(reserve);
        int mostTokens = purpose == Purpose.ANSWER ? Parser.MOST_ANSWERED + 1 : HEAD;
        int count = 0;
        for (Token first = lexer.next(); first != null; first = lexer.next()) {
            if (first.is(text, ";")) {
                continue;
            }
            List<Token> head = new ArrayList<>(HEAD);
            CallFinder calls = new CallFinder(text, dialect, limit, purpose);
            Span span = scan(first, lexer, text, head, mostTokens, calls);
            Command command = new Parser(new TokenReader(head, text, dialect), purpose, limit).parse();
            command = command == null ? calls.command(first) : command;
            int index = count++;
            if (purpose == Purpose.ANSWER && !(command instanceof Command.Local)) {
                break;
            }
            if (!(command instanceof Command.Other)) {
                limit.count();
                steps.add(new Step(index, span, command));
            }
        }
        return new Script(steps, count, limit.footprint());
    }

    /** The statements of a text that was read in order to answer it, or null if any of them needs a server. */
    public @Nullable List<Command.Local> answerable() {
        return steps.size() < count
                ? null
                : steps.stream().map(step -> (Command.Local) step.command()).toList();
    }

    /**
     * Reads one statement, and puts up to {@code most} of its tokens in {@code head}. A semicolon ends it except in
     * parentheses, as in CREATE RULE, and in a routine's BEGIN ATOMIC body.
     */
    private static Span scan(Token first, Lexer lexer, byte[] text, List<Token> head, int most, CallFinder calls) {
        int depth = 0;
        boolean inBody = false;
        boolean betweenBodyStatements = false;
        Token last = first;
        for (Token token = first; token != null; last = token, token = lexer.next()) {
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
            if (head.size() < most) {
                head.add(token);
            }
            calls.see(token, depth);
        }
        return new Span(first.start(), last.end());
    }

    private static boolean isRoutine(List<Token> head, byte[] text) {
        if (head.size() < 4 || !head.get(0).is(text, "create")) {
            return false;
        }
        return head.get(head.get(1).is(text, "or") ? 3 : 1).isAny(text, "function", "procedure");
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

    /** Whether a name in lower case is anywhere in the text, be it in what looks like a comment or a string. */
    public static boolean mentions(String name, byte[] text, int start, int end) {
        return indexOf(name, text, start, end) >= 0;
    }

    /** The same, and not as a part of a longer name. */
    public static boolean mentionsWord(String name, byte[] text, int start, int end) {
        for (int at = indexOf(name, text, start, end); at >= 0; at = indexOf(name, text, at + 1, end)) {
            int after = at + name.length();
            if ((at == start || !isInName(text[at - 1])) && (after == end || !isInName(text[after]))) {
                return true;
            }
        }
        return false;
    }

    private static boolean isInName(byte character) {
        return character == '_' || Character.isLetterOrDigit(character);
    }

    private static int indexOf(String name, byte[] text, int start, int end) {
        int length = name.length();
        int first = name.charAt(0) | 0x20;
        for (int i = start; i + length <= end; i++) {
            if ((text[i] | 0x20) == first && new Token(Token.Kind.WORD, i, i + length).is(text, name)) {
                return i;
            }
        }
        return -1;
    }

    /** Whether any statement is one in which a function could run. */
    public boolean mayCallFunctions() {
        return steps.size() < count || steps.stream().map(Step::command).anyMatch(Command::mayCallFunctions);
    }

    public boolean has(Class<? extends Command> kind) {
        return steps.stream().anyMatch(step -> kind.isInstance(step.command()));
    }

    public boolean readsChannels() {
        return steps.stream().anyMatch(step -> Command.Calling.readsChannels(step.command()));
    }
}
