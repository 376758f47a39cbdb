package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** One of PostgreSQL's character sets. One that Java lacks counts as ASCII, so other text in it is refused, not garbled. */
public record Encoding(String name, Charset charset) {
    public static final Encoding UTF8 = new Encoding("UTF8", UTF_8);

    public static Encoding named(String name) {
        String java = switch (name) {
            // Unconverted bytes, which walnotify.notify() accepts only if they are UTF-8.
            case "UTF8", "UNICODE", "SQL_ASCII" -> "UTF-8";
            case "LATIN1", "LATIN2", "LATIN3", "LATIN4" -> "ISO-8859-" + name.substring(5);
            case "LATIN5" -> "ISO-8859-9";
            case "LATIN7" -> "ISO-8859-13";
            case "LATIN9" -> "ISO-8859-15";
            case "LATIN10" -> "ISO-8859-16";
            case "KOI8R" -> "KOI8-R";
            case "KOI8U" -> "KOI8-U";
            case "WIN866" -> "IBM866";
            case "SJIS" -> "windows-31j";
            case "UHC" -> "windows-949";
            case "EUC_CN" -> "GB2312";
            case "BIG5", "GBK", "GB18030", "JOHAB" -> name;
            case "EUC_JP", "EUC_KR", "EUC_TW", "ISO_8859_5", "ISO_8859_6", "ISO_8859_7", "ISO_8859_8" ->
                name.replace('_', '-');
            default -> name.startsWith("WIN") ? "windows-" + name.substring(3) : "US-ASCII";
        };
        return new Encoding(name, Charset.isSupported(java) ? Charset.forName(java) : US_ASCII);
    }

    /** The length of the character at an index. In some encodings a later byte of it can look like a quote or a backslash. */
    public int characterLength(byte[] text, int index) {
        int first = text[index] & 0xFF;
        if (first < 0x80) {
            return 1;
        }
        return switch (name) {
            case "UTF8", "UNICODE" -> first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : first >= 0xC0 ? 2 : 1;
            case "SJIS", "SHIFT_JIS_2004" -> first >= 0xA1 && first <= 0xDF ? 1 : 2;
            case "GB18030" -> index + 1 < text.length && text[index + 1] >= '0' && text[index + 1] <= '9' ? 4 : 2;
            case "EUC_JP", "EUC_JIS_2004", "EUC_KR", "JOHAB" -> first == 0x8F ? 3 : 2;
            case "EUC_TW" -> first == 0x8E ? 4 : 2;
            case "BIG5", "GBK", "UHC", "EUC_CN" -> 2;
            default -> 1;
        };
    }

    /** Null if the bytes are not text in this encoding. */
    public @Nullable String decode(byte[] text, int start, int end) {
        try {
            return charset.newDecoder()
                    .decode(ByteBuffer.wrap(text, start, end - start))
                    .toString();
        } catch (CharacterCodingException e) {
            return null;
        }
    }

    /** Null if this encoding lacks one of the characters. */
    public byte @Nullable [] encode(String text) {
        byte[] bytes = text.getBytes(charset);
        // Several times faster than an encoder's own check.
        return (charset.equals(UTF_8) && new String(bytes, UTF_8).equals(text))
                        || charset.newEncoder().canEncode(text)
                ? bytes
                : null;
    }
}
