package io.walnotify.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import io.netty.util.NetUtil;
import io.walnotify.Printable;
import io.walnotify.Published;
import io.walnotify.hub.Hear;
import io.walnotify.hub.history.Durations;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads options' values, and says what is expected of one that is wrong. */
final class Converters {
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d{1,13})\\s*(?:([kmg])i?)?b?");

    private Converters() {}

    static final class Port implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return number(text, 0, 65_535);
        }
    }

    static final class Count implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return number(text, 1, 10_000_000);
        }
    }

    static final class Size implements ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return (int) size(text, 1);
        }
    }

    /** The heap's own size is the limit. */
    static final class HeapSize implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            return size(text, 1 << 20);
        }
    }

    /** With PostgreSQL's units, in which a kilobyte is 1024 bytes. */
    private static long size(String text, int mostGigabytes) {
        Matcher size = SIZE.matcher(text);
        double bytes = !size.matches()
                ? 0
                : Long.parseLong(size.group(1))
                        * Math.pow(
                                1024,
                                size.group(2) == null
                                        ? 0
                                        : 1 + "kmg".indexOf(size.group(2).toLowerCase(Locale.ROOT)));
        if (bytes < 1024 || bytes > (long) mostGigabytes << 30) {
            throw new TypeConversionException(
                    Printable.quote(text) + " is not a size from 1kB to " + mostGigabytes + "GB, such as 64MB");
        }
        return (long) bytes;
    }

    /** Zero for none. */
    static final class Limit implements ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            return text.strip().equalsIgnoreCase("none") ? Duration.ZERO : new TimeSpan().convert(text);
        }
    }

    static final class TimeSpan implements ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            Duration duration = Durations.parse(text).orElse(Duration.ZERO);
            if (duration.toSeconds() < 1) {
                throw new TypeConversionException(Printable.quote(text)
                        + " is not a duration of a second or more with its unit, such as 30s or 5min");
            }
            return duration;
        }
    }

    /** Exactly as {@code pg_notify} takes it, with no folding of case. */
    static final class ChannelName implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            if (text.isEmpty() || text.getBytes(UTF_8).length > Published.MAX_CHANNEL_BYTES) {
                throw new TypeConversionException(Printable.quote(text) + " is not a channel, which has 1 to "
                        + Published.MAX_CHANNEL_BYTES + " bytes");
            }
            return text;
        }
    }

    static final class Subnet implements ITypeConverter<IpSubnetFilterRule> {
        @Override
        public IpSubnetFilterRule convert(String text) {
            String[] parts = text.strip().split("/", 2);
            InetAddress address = NetUtil.createInetAddressFromIpAddressString(parts[0]);
            if (address == null) {
                throw new TypeConversionException(
                        Printable.quote(text) + " is not an address or a range such as 192.0.2.0/24");
            }
            int bits = 8 * address.getAddress().length;
            return new IpSubnetFilterRule(
                    address, parts.length == 1 ? bits : number(parts[1], 0, bits), IpFilterRuleType.ACCEPT);
        }
    }

    private static int number(String text, int least, int most) {
        if (!text.matches("\\d{1,9}") || Integer.parseInt(text) < least || Integer.parseInt(text) > most) {
            throw new TypeConversionException(Printable.quote(text) + " is not a number from " + least + " to " + most);
        }
        return Integer.parseInt(text);
    }

    static final class Hearing implements ITypeConverter<Hear> {
        @Override
        public Hear convert(String text) {
            return Stream.of(Hear.values())
                    .filter(hear -> hear != Hear.AUTO && hear.name().equalsIgnoreCase(text))
                    .findFirst()
                    .orElseThrow(() -> new TypeConversionException("it must be wal, stock or both"));
        }
    }

    enum Match {
        EXACT,
        PATTERN
    }

    static final class Matching implements ITypeConverter<Match> {
        @Override
        public Match convert(String text) {
            return Stream.of(Match.values())
                    .filter(match -> match.name().equalsIgnoreCase(text))
                    .findFirst()
                    .orElseThrow(() -> new TypeConversionException("it must be exact or pattern"));
        }
    }
}
