package io.walnotify.sandbox.demo;

import static java.util.stream.Collectors.joining;

/** A value on a topic. */
record Message(String topic, String value) {
    /** One line that is safe on a terminal, whatever a writer put in the value. */
    String line() {
        return "%-20s %s".formatted(topic, printable(value));
    }

    static String printable(String text) {
        return text.codePoints().mapToObj(Message::escape).collect(joining());
    }

    private static String escape(int character) {
        return switch (character) {
            case '\\' -> "\\\\";
            case '\n' -> "\\n";
            case '\r' -> "\\r";
            case '\t' -> "\\t";
            default ->
                Character.isISOControl(character) ? "\\x%02x".formatted(character) : Character.toString(character);
        };
    }
}
