package io.walnotify.tools.settings;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Reads a file of settings as editors save it. Its content, and not its name, tells JSON from properties. */
public final class SettingsFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final Pattern JSON_START = Pattern.compile("[\\s\\h]*(\\{|\\[(?!\\w+])|//|/\\*)");

    private SettingsFile() {}

    public static Map<String, String> read(Path file) {
        String name = Printable.escape(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            String text = decode(in.readNBytes(MAX_BYTES + 1));
            return JSON_START.matcher(text).lookingAt() ? JsonSettings.parse(text) : PropertiesSettings.parse(text);
        } catch (NoSuchFileException e) {
            throw SettingsErrors.because("There is no file " + name + ". config/ has samples.", e);
        } catch (IOException e) {
            throw SettingsErrors.because(
                    "Cannot read " + name + ": "
                            + (e instanceof AccessDeniedException ? "permission denied" : e.getMessage()) + ".",
                    e);
        } catch (IllegalArgumentException e) {
            throw SettingsErrors.because(name + ": " + e.getMessage(), e);
        }
    }

    /** Without the spaces around it, no-break ones included. */
    static String strip(String text) {
        return StringUtils.strip(text.strip(), " \t\u00a0\u200b\u202f");
    }

    /** UTF-8, or the UTF-16 with a byte order mark that Windows PowerShell writes. */
    private static String decode(byte[] bytes) {
        if (bytes.length > MAX_BYTES) {
            throw new IllegalArgumentException("It is larger than a megabyte, so it is no file of settings.");
        }
        String mark = HexFormat.of().formatHex(bytes, 0, Math.min(2, bytes.length));
        Charset charset = mark.equals("fffe") || mark.equals("feff") ? UTF_16 : UTF_8;
        CharBuffer decoded = CharBuffer.allocate(bytes.length);
        boolean malformed = charset.newDecoder()
                .decode(ByteBuffer.wrap(bytes), decoded, true)
                .isError();
        String text = decoded.flip().toString();
        int fault = text.indexOf('\0') >= 0 ? text.indexOf('\0') : malformed ? text.length() : -1;
        if (fault >= 0) {
            long line = (text.substring(0, fault) + '.').lines().count();
            throw new IllegalArgumentException("Line " + line + " is not UTF-8. Save the file as UTF-8.");
        }
        return text.startsWith("\ufeff") ? text.substring(1) : text;
    }
}
