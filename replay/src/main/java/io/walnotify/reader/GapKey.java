package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * A secret that a relay and its gateways share, by which a gateway tells the relay's gap markers from those that any
 * role can write.
 *
 * <p>The signature ends the marker's reason, where readers that know nothing of it take it for text. It covers the
 * cluster, the channel, the reason and where the WAL ended when the relay signed. By that place a reader can refuse a
 * marker that is written a second time.
 */
public final class GapKey {
    private static final int SHORTEST = 16;
    private static final int LONGEST = 4096;
    private static final Pattern SIGNED =
            Pattern.compile("(?s)(.*) \\[signature 1 (\\p{XDigit}{1,8}/\\p{XDigit}{1,8}) (\\p{XDigit}{64})]");

    private final SecretKeySpec secret;

    private GapKey(byte[] secret) {
        this.secret = new SecretKeySpec(secret, "HmacSHA256");
    }

    /** White space around the secret is not part of it, so line endings do not matter. */
    public static GapKey read(Path file) {
        String name = Printable.quote(file.toString());
        try (InputStream in = Files.newInputStream(file)) {
            byte[] content = in.readNBytes(LONGEST + 1);
            byte[] secret = new String(content, ISO_8859_1).strip().getBytes(ISO_8859_1);
            if (secret.length < SHORTEST || content.length > LONGEST) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.OTHER,
                        "The gap key in " + name + " must have " + SHORTEST + " to " + LONGEST
                                + " bytes. Make one with 'openssl rand -hex 32'.");
            }
            return new GapKey(secret);
        } catch (IOException e) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "Cannot read the gap key in " + name + ". Check that the file exists and may be read.",
                    e);
        }
    }

    /** The reason with its signature. */
    public String sign(long systemId, Lsn walEnd, String channel, String reason) {
        return reason + " [signature 1 " + walEnd + " "
                + HexFormat.of().formatHex(mac(systemId, walEnd, channel, reason)) + "]";
    }

    /** Where the WAL ended when the marker was signed, or nothing unless it was signed with this key. */
    public Optional<Lsn> signedAt(Gap gap) {
        Matcher signed = SIGNED.matcher(gap.reason());
        if (!signed.matches()) {
            return Optional.empty();
        }
        Lsn walEnd = Lsn.parse(signed.group(2));
        byte[] expected = mac(gap.position().systemId(), walEnd, gap.channel(), signed.group(1));
        return MessageDigest.isEqual(expected, HexFormat.of().parseHex(signed.group(3)))
                ? Optional.of(walEnd)
                : Optional.empty();
    }

    private byte[] mac(long systemId, Lsn walEnd, String channel, String reason) {
        try {
            Mac mac = Mac.getInstance(secret.getAlgorithm());
            mac.init(secret);
            return mac.doFinal(String.join("\0", Long.toUnsignedString(systemId), walEnd.toString(), channel, reason)
                    .getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every Java runtime has HMAC-SHA256", e);
        }
    }
}
